//! The `Authorization` header, made afresh for each request so that replaced secrets take effect at once.

use std::path::PathBuf;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use reqwest::header::HeaderValue;
use url::Url;

use super::{ClientSettings, HttpError, redact};
use crate::http::files::{Contents, SettingsError};

#[derive(Clone, Debug)]
pub(super) enum Auth {
    Anonymous,
    Basic {
        username: String,
        password_file: PathBuf,
    },
    Bearer {
        token_file: PathBuf,
    },
    #[cfg(feature = "kerberos")]
    Kerberos,
}

impl Auth {
    pub(super) fn new(settings: &ClientSettings) -> Result<Self, SettingsError> {
        let ClientSettings { username, password_file, bearer_token_file, kerberos, .. } = settings.clone();
        let refuse = |setting, problem| Err(SettingsError::new(setting, problem));
        let auth = match (username, password_file, bearer_token_file, kerberos) {
            (None, None, None, false) => Self::Anonymous,
            (Some(username), ..) if username.contains(':') => {
                return refuse("username", "cannot hold a colon");
            }
            (Some(username), Some(password_file), None, false) => Self::Basic { username, password_file },
            (None, None, Some(token_file), false) => Self::Bearer { token_file },
            // A ticket is for one host, so there is nothing to try out yet.
            #[cfg(feature = "kerberos")]
            (None, None, None, true) => return Ok(Self::Kerberos),
            #[cfg(not(feature = "kerberos"))]
            (None, None, None, true) => {
                return refuse("kerberos", "needs a build with `--features kerberos`");
            }
            (Some(_), None, ..) => return refuse("username", "needs `password_file` too"),
            (None, Some(_), ..) => return refuse("password_file", "needs `username` too"),
            (.., true) => return refuse("kerberos", "cannot be combined with other credentials"),
            (.., false) => return refuse("bearer_token_file", "cannot be combined with `username`"),
        };
        auth.credentials("")?;
        Ok(auth)
    }

    pub(super) async fn header(&self, url: &Url) -> Result<Option<HeaderValue>, HttpError> {
        if matches!(self, Self::Anonymous) {
            return Ok(None);
        }
        let failed = |cause: String| HttpError::Credentials { url: redact(url), cause };
        let (auth, host) = (self.clone(), url.host_str().unwrap_or_default().to_owned());
        let credentials = tokio::task::spawn_blocking(move || auth.credentials(&host))
            .await
            .map_err(|error| failed(error.to_string()))?
            .map_err(|error| failed(error.to_string()))?;
        let mut header = HeaderValue::try_from(credentials).map_err(|error| failed(error.to_string()))?;
        header.set_sensitive(true);
        Ok(Some(header))
    }

    /// Blocks, on a file or on the KDC.
    #[cfg_attr(not(feature = "kerberos"), expect(unused_variables))]
    fn credentials(&self, host: &str) -> Result<String, SettingsError> {
        Ok(match self {
            Self::Anonymous => String::new(),
            Self::Basic { username, password_file } => {
                let pair =
                    format!("{username}:{}", Contents::read("password_file", password_file)?.secret()?);
                format!("Basic {}", BASE64_STANDARD.encode(pair))
            }
            Self::Bearer { token_file } => {
                format!("Bearer {}", Contents::read("bearer_token_file", token_file)?.secret()?.trim())
            }
            #[cfg(feature = "kerberos")]
            Self::Kerberos => format!("Negotiate {}", BASE64_STANDARD.encode(super::kerberos::token(host)?)),
        })
    }
}
