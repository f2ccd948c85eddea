//! The admission manifest: by digest, the images that passed the gate.

use envbuild_model::{Context, Result, parse_stored};
use envbuild_store::parallel;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::image::registry::served;
use crate::{ImageName, Sentinel};

const REQUESTS_AT_ONCE: usize = 4;

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Admission {
    pub format: u32,
    pub images: Vec<Admitted>,
    /// Those that the last run left out.
    #[serde(default)]
    pub refused: Vec<Refused>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Admitted {
    /// `REPOSITORY@DIGEST`.
    pub image: String,
    pub instance_id: String,
    pub commit: String,
    pub lock: String,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Refused {
    pub instance_id: String,
    pub reason: String,
}

/// What the gate said of an instance's gold patch.
pub struct Gated {
    pub instance_id: String,
    pub resolved: bool,
    /// The id of the environment that the gate ran in.
    pub environment: Option<String>,
}

impl Admission {
    const FORMAT: u32 = 1;

    pub fn from_text(text: &str, path: &str) -> Result<Self> {
        let (doing, hint) = (|| format!("read the manifest {path}"), "write it with `envbuild admit`");
        parse_stored(&format!("the manifest {path}"), text.as_bytes(), Self::FORMAT)?.given(doing, hint)
    }

    /// Looks for each instance that passed under its official name in `namespace`.
    pub fn of(gated: &[Gated], namespace: &str) -> Result<Self> {
        Self::sift(gated, |gated| {
            let refuse =
                |reason: &str| Ok(Err(Refused { instance_id: gated.instance_id.clone(), reason: reason.into() }));
            if !gated.resolved {
                return refuse("it did not pass the gate");
            }
            let name = ImageName::official(namespace, &gated.instance_id)?;
            let Some(served) = served(&name.to_string())? else {
                return refuse(&format!("the registry does not serve {name}"));
            };
            match served.sentinel {
                None => refuse("its image has no sentinel"),
                Some(made) if made.instance_id.as_ref() != Some(&gated.instance_id) => {
                    refuse("its image was made for another instance")
                }
                Some(made) if gated.environment.as_ref() != Some(&made.id) => {
                    refuse("its image is not of the environment that passed the gate")
                }
                Some(Sentinel { commit, lock, .. }) => {
                    let image = format!("{}@{}", name.repository, served.digest);
                    Ok(Ok(Admitted { image, instance_id: gated.instance_id.clone(), commit, lock }))
                }
            }
        })
    }

    /// Without the images that the registry no longer serves. One that does not answer drops none: that is an error.
    pub fn verified(&self) -> Result<Self> {
        Self::sift(&self.images, |admitted| {
            let reason = format!("the registry no longer serves {}", admitted.image);
            let refused = Refused { instance_id: admitted.instance_id.clone(), reason };
            Ok(served(&admitted.image)?.map(|_| admitted.clone()).ok_or(refused))
        })
    }

    fn sift<T: Sync>(items: &[T], judge: impl Fn(&T) -> Result<Result<Admitted, Refused>> + Sync) -> Result<Self> {
        let mut admission = Self { format: Self::FORMAT, images: Vec::new(), refused: Vec::new() };
        for judged in parallel::map_on(REQUESTS_AT_ONCE, items, judge)? {
            match judged {
                Ok(admitted) => admission.images.push(admitted),
                Err(refused) => admission.refused.push(refused),
            }
        }
        Ok(admission)
    }
}
