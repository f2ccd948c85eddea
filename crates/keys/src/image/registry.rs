//! An image in a registry, streamed with no daemon.

use std::io::{self, Cursor, Read};
use std::net::IpAddr;
use std::time::Duration;

use docker_credential::DockerCredential;
use envbuild_model::{Context, Error, Result};
use futures_util::StreamExt;
use oci_client::client::{ClientConfig, ClientProtocol, SizedStream};
use oci_client::errors::{OciDistributionError as Failure, OciErrorCode};
use oci_client::manifest::{
    IMAGE_MANIFEST_LIST_MEDIA_TYPE, IMAGE_MANIFEST_MEDIA_TYPE, OCI_IMAGE_INDEX_MEDIA_TYPE, OCI_IMAGE_MEDIA_TYPE,
};
use oci_client::secrets::RegistryAuth;
use oci_client::{Client, Reference};
use tokio::runtime::{Builder, Runtime};

use super::REGISTRY_ONLY;
use super::layer::{self, Flaw, Root};
use super::manifest::{self, DAMAGED, Description, Descriptor, Document, MAX_DOCUMENT_BYTES};

const MANIFESTS: &[&str] =
    &[OCI_IMAGE_INDEX_MEDIA_TYPE, OCI_IMAGE_MEDIA_TYPE, IMAGE_MANIFEST_LIST_MEDIA_TYPE, IMAGE_MANIFEST_MEDIA_TYPE];
/// The milliseconds to wait before each further try.
const PAUSES: [u64; 4] = [100, 400, 1500, 4000];
const LATER: &str = "check the network and the registry, then run the same command again";

/// One image's place in a registry, with the credentials that `docker login` or `podman login` stored for it.
pub struct Registry {
    client: Client,
    runtime: Runtime,
    reference: Reference,
    auth: RegistryAuth,
}

/// A failed try, and whether another may do better.
enum Setback {
    Passing(Error),
    Final(Error),
}

/// A reference may have been given with credentials, so the error does not repeat what stands before an `@`.
pub(super) fn parse(reference: &str) -> Result<Reference> {
    let shown = reference.rsplit('@').next().unwrap_or(reference);
    let hint = "give NAME[:TAG], NAME@DIGEST or the path of an archive; credentials come from `docker login`";
    reference.trim_start_matches(REGISTRY_ONLY).parse().given(|| format!("take `{shown}` for an image"), hint)
}

impl Registry {
    pub fn new(reference: &str) -> Result<Self> {
        let reference = parse(reference)?;
        let host = reference.resolve_registry();
        let config = ClientConfig {
            protocol: if is_loopback(host) { ClientProtocol::Http } else { ClientProtocol::Https },
            connect_timeout: Some(Duration::from_secs(10)),
            read_timeout: Some(Duration::from_secs(120)),
            ..ClientConfig::default()
        };
        let runtime = Builder::new_multi_thread().worker_threads(1).enable_all().build().doing(|| "start a thread")?;
        let client = Client::try_from(config).doing(|| "make a client for the registry")?;
        Ok(Self { client, runtime, auth: stored_credentials(host), reference })
    }

    /// The digest that the reference names now. Asking does not count as a pull.
    pub fn digest(&self) -> Result<String> {
        retry(|| self.ask(self.client.fetch_manifest_digest(&self.reference, &self.auth)))
    }

    /// Makes any request, again after a passing failure, with errors that hold no credentials.
    pub fn call<T>(
        &self,
        request: impl AsyncFn(&Client, &Reference, &RegistryAuth) -> Result<T, Failure>,
    ) -> Result<T> {
        retry(|| self.ask(request(&self.client, &self.reference, &self.auth)))
    }

    /// The manifest or the index that the reference names, unless the registry says that it has none.
    pub fn manifest(&self) -> Result<Option<Vec<u8>>> {
        self.call(async |client, image, auth| match client.pull_manifest_raw(image, auth, MANIFESTS).await {
            Err(failure) if status(&failure) == 404 => Ok(None),
            pulled => pulled.map(|(bytes, _)| Some(bytes.into())),
        })
    }

    pub(super) fn describe(&self) -> Result<Description> {
        let manifest = |reference: &Reference| {
            retry(|| self.ask(self.client.pull_manifest_raw(reference, &self.auth, MANIFESTS))).map(|it| it.0.to_vec())
        };
        manifest::describe(&manifest(&self.reference)?, |document, digest| match document {
            Document::Manifest => manifest(&self.reference.clone_with_digest(digest.to_owned())),
            Document::Config => retry(|| {
                let mut bytes = Vec::new();
                let read = self.blob(digest)?.take(MAX_DOCUMENT_BYTES).read_to_end(&mut bytes);
                match read {
                    // The client checks the digest too, and `describe` words it better.
                    Err(error) if !error.to_string().to_lowercase().contains("digest") => {
                        let cause = format!("the configuration of {} is truncated", self.reference);
                        Err(Setback::Passing(Error::infrastructure(cause, LATER)))
                    }
                    _ => Ok(bytes),
                }
            }),
        })
    }

    pub(super) fn apply(&self, layer: &Descriptor, root: &mut impl Root) -> Result<()> {
        retry(|| {
            layer::apply(layer, self.blob(&layer.digest)?, root).map_err(|flaw| match flaw {
                Flaw::Truncated(cause) => Setback::Passing(Error::infrastructure(cause, LATER)),
                Flaw::Wrong(cause) => Setback::Final(Error::infrastructure(cause, DAMAGED)),
                Flaw::Unusable(cause) => Setback::Final(super::unusable(cause)),
            })
        })
    }

    fn blob(&self, digest: &str) -> Result<Blob<'_>, Setback> {
        let stream = self.ask(self.client.pull_blob_stream(&self.reference, digest))?;
        Ok(Blob { runtime: &self.runtime, stream: Some(stream), chunk: Cursor::default() })
    }

    fn ask<T>(&self, request: impl Future<Output = Result<T, Failure>>) -> Result<T, Setback> {
        self.runtime.block_on(request).map_err(|failure| self.explain(failure))
    }

    /// The client's own messages hold addresses, which may be signed, so none is repeated.
    fn explain(&self, failure: Failure) -> Setback {
        let (host, image) = (self.reference.registry(), &self.reference);
        let passing = |cause: String, hint: &str| Setback::Passing(Error::infrastructure(cause, hint));
        let log_in = format!("check the name, and run `docker login {host}`");
        match (status(&failure), failure) {
            (401 | 403, _) => Setback::Final(Error::input(format!("{host} refuses access to {image}"), log_in)),
            (404, _) => Setback::Final(Error::input(format!("{host} has no image {image}"), "check its name and tag")),
            (429, _) => passing(format!("{host} limits the rate of requests"), "wait, or log in for a higher limit"),
            (code @ (400..408 | 409..500), failure) => {
                let why = match failure {
                    Failure::RegistryError { envelope, .. } => {
                        envelope.errors.first().map(|it| format!("{:?}", it.code))
                    }
                    _ => None,
                };
                let cause = format!("{host} rejects a request for {image} ({})", why.unwrap_or(code.to_string()));
                Setback::Final(Error::infrastructure(cause, "check the registry's log, and what it allows"))
            }
            (code @ 1.., _) => passing(format!("{host} answers {code} for {image}"), LATER),
            (_, Failure::RequestError(error)) => {
                let error = error.without_url();
                let causes = std::iter::successors(Some(&error as &dyn std::error::Error), |error| error.source());
                let why = causes.last().map(ToString::to_string).unwrap_or_default();
                passing(format!("cannot reach {host} for {image}: {why}"), LATER)
            }
            (_, Failure::DigestError(error)) => {
                Setback::Final(Error::infrastructure(format!("{image} has the wrong digest: {error}"), DAMAGED))
            }
            (_, other) => Setback::Final(Error::infrastructure(format!("cannot read {image}: {other}"), LATER)),
        }
    }
}

/// The HTTP status behind a failure, or 0. Where the registry gave a code for the error, the client keeps only that.
fn status(failure: &Failure) -> u16 {
    use OciErrorCode::{BlobUnknown, Denied, ManifestUnknown, NameUnknown, NotFound, Toomanyrequests, Unauthorized};
    match failure {
        Failure::ServerError { code, .. } => *code,
        Failure::RequestError(error) => error.status().map_or(0, |status| status.as_u16()),
        Failure::UnauthorizedError { .. } | Failure::AuthenticationFailure(_) => 401,
        Failure::ImageManifestNotFoundError(_) => 404,
        Failure::RegistryError { envelope, .. } => match envelope.errors.first().map(|error| &error.code) {
            Some(Toomanyrequests) => 429,
            Some(Unauthorized | Denied) => 403,
            Some(BlobUnknown | ManifestUnknown | NameUnknown | NotFound) => 404,
            _ => 400,
        },
        _ => 0,
    }
}

fn retry<T>(mut attempt: impl FnMut() -> Result<T, Setback>) -> Result<T> {
    let mut pauses = PAUSES.iter();
    loop {
        match (attempt(), pauses.next()) {
            (Ok(value), _) => return Ok(value),
            (Err(Setback::Passing(_)), Some(pause)) => std::thread::sleep(Duration::from_millis(*pause)),
            (Err(Setback::Passing(error)), None) => {
                return Err(Error { cause: format!("{} (tried {} times)", error.cause, PAUSES.len() + 1), ..error });
            }
            (Err(Setback::Final(error)), _) => return Err(error),
        }
    }
}

/// As for Docker, a registry on this machine needs no TLS.
fn is_loopback(host: &str) -> bool {
    let name = host.rsplit_once(':').map_or(host, |(name, _)| name).trim_matches(['[', ']']);
    name == "localhost" || name.parse::<IpAddr>().is_ok_and(|address| address.is_loopback())
}

/// `docker login` files the default registry under the address of its first API, and any other under its host.
fn stored_credentials(host: &str) -> RegistryAuth {
    let stored = |server: &str| docker_credential::get_credential(server);
    let dockers = stored(host).or_else(|_| stored(&format!("https://{host}/v1/")));
    match dockers.or_else(|_| docker_credential::get_podman_credential(host)) {
        Ok(DockerCredential::UsernamePassword(user, password)) => RegistryAuth::Basic(user, password),
        Ok(DockerCredential::IdentityToken(token)) => RegistryAuth::Basic("<token>".to_owned(), token),
        Err(_) => RegistryAuth::Anonymous,
    }
}

/// A download as a blocking reader, which ends with its first error.
struct Blob<'a> {
    runtime: &'a Runtime,
    stream: Option<SizedStream>,
    chunk: Cursor<Vec<u8>>,
}

impl Read for Blob<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let count = self.chunk.read(buffer)?;
            let Some(mut stream) = self.stream.take_if(|_| count == 0 && !buffer.is_empty()) else { return Ok(count) };
            if let Some(chunk) = self.runtime.block_on(stream.next()).transpose()? {
                (self.chunk, self.stream) = (Cursor::new(chunk.into()), Some(stream));
            }
        }
    }
}
