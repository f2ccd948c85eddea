//! What pip makes of a list of arguments, or of one line of a requirements file.

use envbuild_model::evidence::Install;
use envbuild_model::{Name, Requirement};

use crate::{argv, conda, path};

/// Options of pip and `uv pip` that take a value and name nothing to install.
const VALUED: &str = "-i --index-url --extra-index-url --index --default-index --index-strategy -f --find-links \
    --trusted-host --no-binary --only-binary -t --target --prefix --root --src -b --build -d --download \
    --download-cache --cache-dir --upgrade-strategy --install-option --global-option -C --config-settings --hash \
    --progress-bar --timeout --default-timeout --retries --proxy --cert --log --exists-action --use-feature \
    --use-deprecated --allow-external --allow-unverified --allow-insecure --mirrors -p --python --python-version \
    --platform --resolution --prerelease --exclude-newer --root-user-action --report -P --upgrade-package \
    --reinstall-package --link-mode --torch-backend --override --overrides --build-constraint -w --wheel-dir";
const ARCHIVES: [&str; 5] = [".whl", ".zip", ".tar.gz", ".tgz", ".tar.bz2"];

/// The installs of `pip install ARGUMENTS`, run in `dir`. What names nothing is left out.
pub fn arguments(arguments: &[impl AsRef<str>], dir: &str) -> Vec<Install> {
    options(arguments, dir, dir)
}

/// The installs of one requirements line, whose `-r` and `-c` paths start at `dir` and whose folders start at `cwd`.
/// The error says why the line is no requirement.
pub fn line(text: &str, dir: &str, cwd: &str) -> Result<Vec<Install>, String> {
    let text = without_comment(text);
    if text.is_empty() || text.starts_with('-') {
        return Ok(options(&argv::split_words(&text.replace('\\', "/")), dir, cwd));
    }
    // The head of an explicit conda lock.
    if text == "@EXPLICIT" {
        return Ok(Vec::new());
    }
    let before_options = text.split(" --").next().and_then(|text| text.split("\t--").next()).unwrap_or(text);
    Ok(target(before_options.trim(), cwd)?.into_iter().collect())
}

/// A line without its `# comment`, trimmed. The `#` of `#egg=` starts none.
pub fn without_comment(text: &str) -> &str {
    let starts_word = |at: &usize| text[..*at].chars().next_back().is_none_or(char::is_whitespace);
    text[..text.match_indices('#').map(|(at, _)| at).find(starts_word).unwrap_or(text.len())].trim()
}

/// A PEP 508 requirement, without any credentials of its address.
pub fn requirement(text: &str) -> Result<Requirement, String> {
    let text = envbuild_model::text::without_credentials(text.trim());
    text.parse().map_err(|_| format!("`{text}` is not a requirement"))
}

/// ` @ git+URL@REVISION#subdirectory=DIR`, to follow a name.
pub fn git_address(url: &str, revision: Option<&str>, subdirectory: Option<&str>) -> String {
    let url = url.trim_start_matches("git+");
    let url = if url.contains("://") { url.to_owned() } else { format!("ssh://{}", url.replacen(':', "/", 1)) };
    let revision = revision.map(|revision| format!("@{revision}")).unwrap_or_default();
    let subdirectory = subdirectory.map(|dir| format!("#subdirectory={dir}")).unwrap_or_default();
    format!(" @ git+{url}{revision}{subdirectory}")
}

fn options(words: &[impl AsRef<str>], dir: &str, cwd: &str) -> Vec<Install> {
    let mut installs = Vec::new();
    let mut words = words.iter().map(AsRef::as_ref);
    while let Some(word) = words.next() {
        if !word.starts_with('-') {
            installs.extend(target(word, cwd).ok().flatten());
            continue;
        }
        let (option, attached) = split_option(word);
        let mut value = || attached.or_else(|| words.next()).unwrap_or_default();
        installs.extend(match option.as_str() {
            "-r" | "--requirement" | "--requirements" => file(dir, value()).map(Install::File),
            "-c" | "--constraint" | "--constraints" => file(dir, value()).map(Install::ConstraintFile),
            "-e" | "--editable" => editable(value(), cwd),
            "--group" => group(cwd, value()),
            "--extra" => Some(Install::Local { dir: cwd.to_owned(), extras: vec![Name::new(value())] }),
            other if VALUED.split(' ').any(|valued| valued == other) => {
                value();
                None
            }
            _ => None,
        });
    }
    installs
}

/// `--name=value`, `-rvalue`, or a cluster of switches that ends in an option, as `-qUr`.
fn split_option(word: &str) -> (String, Option<&str>) {
    if word.starts_with("--") {
        return word.split_once('=').map_or((word.to_owned(), None), |(name, value)| (name.to_owned(), Some(value)));
    }
    let mut letters = word[1..].trim_start_matches(['q', 'v', 'U', 'I']).chars();
    let option = letters.next().map(|letter| format!("-{letter}")).unwrap_or_default();
    (option, Some(letters.as_str().trim_start_matches('=').trim()).filter(|value| !value.is_empty()))
}

fn file(dir: &str, name: &str) -> Option<String> {
    path::join(dir, name).filter(|path| !path.is_empty() && !name.contains("://"))
}

/// An address or a folder. A bare word is a folder too, and never the distribution of that name.
fn editable(value: &str, cwd: &str) -> Option<Install> {
    let is_bare = !value.is_empty() && !value.contains([':', '/']);
    target(&if is_bare { format!("./{value}") } else { value.to_owned() }, cwd).ok().flatten()
}

fn group(cwd: &str, value: &str) -> Option<Install> {
    let (file, name) = value.rsplit_once(':').unwrap_or(("pyproject.toml", value));
    Some(Install::Group { dir: path::parent(&path::join(cwd, file)?).to_owned(), name: Name::new(name) })
}

/// A requirement, an address or a folder. `None` for a local archive or a folder outside the checkout.
fn target(text: &str, cwd: &str) -> Result<Option<Install>, String> {
    let head = text.split(';').next().unwrap_or(text).trim();
    let named = head.split_once('@').filter(|(name, _)| !name.contains([':', '/']));
    let (name, place) = named.map_or(("", head), |(name, place)| (name, place.trim()));
    if place.contains("://") && !place.starts_with("file:") {
        if let Some(spec) = conda::spec_of_address(place) {
            return Ok(Some(Install::Conda(spec)));
        }
        let text = if named.is_some() { text.to_owned() } else { name_address(text) };
        return requirement(&text).map(|found| Some(Install::Requirement(found)));
    }
    // In conda, `pip freeze` gives the folder that each package was built in.
    if named.is_some() && place.starts_with("file:///") && !place.contains("${PROJECT_ROOT}") {
        return requirement(name).map(|found| Some(Install::Requirement(found)));
    }
    if ARCHIVES.iter().any(|suffix| place.ends_with(suffix)) {
        return Ok(None);
    }
    if place.starts_with('.') || place.starts_with("file:") || place.contains('/') {
        return Ok(folder(place, name, cwd));
    }
    requirement(text).map(|found| Some(Install::Requirement(found)))
}

fn folder(place: &str, name: &str, cwd: &str) -> Option<Install> {
    let listed = [place, name].into_iter().find_map(|text| text.split_once('[')?.1.split(']').next());
    let extras = listed.unwrap_or_default().split(',').map(str::trim).filter(|extra| !extra.is_empty());
    let mut relative = place.split(['[', '#']).next()?.trim();
    for scheme in ["file:///${PROJECT_ROOT}/", "{root:uri}/", "file://", "file:"] {
        relative = relative.strip_prefix(scheme).unwrap_or(relative);
    }
    Some(Install::Local { dir: path::join(cwd, relative)?, extras: extras.map(Name::new).collect() })
}

/// Turns `ADDRESS#egg=NAME` into `NAME @ ADDRESS`. Without `egg`, the wheel or the repository gives the name.
fn name_address(text: &str) -> String {
    let (address, marker) = text.split_once("; ").map_or((text, String::new()), |(a, m)| (a.trim(), format!(" ; {m}")));
    let (base, fragment) = address.split_once('#').unwrap_or((address, ""));
    let (eggs, others): (Vec<_>, Vec<_>) = fragment.split('&').partition(|part| part.starts_with("egg="));
    let name = match eggs.first() {
        Some(egg) => egg["egg=".len()..].split(['=', '<', '>']).next().unwrap_or_default(),
        None => name_in(base),
    };
    let is_version = |(at, _): &(usize, &str)| {
        let word = name[at + 1..].split('-').next().unwrap_or_default();
        word == "dev" || word.starts_with(|c: char| c.is_ascii_digit()) && word.contains('.')
    };
    let name = &name[..name.match_indices('-').find(is_version).map_or(name.len(), |(at, _)| at)];
    let fragment = others.join("&");
    format!("{name} @ {base}{}{fragment}{marker}", if fragment.is_empty() { "" } else { "#" })
}

fn name_in(address: &str) -> &str {
    let route = address.splitn(4, '/').nth(3).unwrap_or_default();
    let mut route = route.split(['@', '?']).next().unwrap_or_default().trim_end_matches('/');
    for download in ["/-/", "/archive/", "/tarball/", "/zipball/", "/get/"] {
        route = route.split(download).next().unwrap_or(route);
    }
    let last = path::name(route);
    ARCHIVES.iter().chain(&[".git"]).find_map(|suffix| last.strip_suffix(suffix)).unwrap_or(last)
}
