//! Basic authentication against bcrypt hashes.
//!
//! A check costs tens of milliseconds by design. So an accepted password is remembered, and only one check runs
//! at a time: wrong guesses can occupy one core, and do not delay a scraper that has been let in before.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use axum::extract::{Request, State};
use axum::http::{StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use base64::prelude::{BASE64_STANDARD, Engine};
use ring::digest::{SHA256, digest};
use tokio::sync::Mutex;

use crate::http::files::SettingsError;

/// A kubelet's probes have no password, and these reveal nothing.
const OPEN_PATHS: [&str; 2] = ["/-/healthy", "/-/ready"];

pub(super) struct Passwords {
    /// Never empty.
    users: BTreeMap<String, User>,
    hashing: Arc<Mutex<()>>,
}

struct User {
    hash: String,
    /// A salted digest of the password, once bcrypt has accepted it.
    accepted: OnceLock<Vec<u8>>,
}

impl Passwords {
    /// `None` if there are no users.
    pub(super) fn new(hashes: BTreeMap<String, String>) -> Result<Option<Self>, SettingsError> {
        let mut users = BTreeMap::new();
        for (name, hash) in hashes {
            if hash.parse::<bcrypt::HashParts>().is_err() {
                let problem = format!("`{name}` needs a bcrypt hash, such as `htpasswd -nBC 10 ''` prints");
                return Err(SettingsError::new("basic_auth_users", problem));
            }
            users.insert(name, User { hash, accepted: OnceLock::new() });
        }
        Ok((!users.is_empty()).then(|| Self { users, hashing: Arc::default() }))
    }

    async fn accepts(&self, name: &str, password: String) -> bool {
        let known = self.users.get(name);
        // An unknown name costs a check too, so that timing does not tell which names exist.
        let Some(user) = known.or(self.users.values().next()) else { return false };
        let salted = digest(&SHA256, format!("{}{password}", user.hash).as_bytes()).as_ref().to_vec();
        if known.is_some() && user.accepted.get() == Some(&salted) {
            return true;
        }

        // The turn moves into the closure, because hashing goes on if the client hangs up.
        let (turn, hash) = (Arc::clone(&self.hashing).lock_owned().await, user.hash.clone());
        let verified = tokio::task::spawn_blocking(move || {
            let _turn = turn;
            bcrypt::verify(password, &hash).unwrap_or(false)
        });
        let accepted = verified.await.unwrap_or(false) && known.is_some();
        if accepted {
            user.accepted.get_or_init(|| salted);
        }
        accepted
    }
}

pub(super) async fn require(
    State(passwords): State<Arc<Passwords>>,
    request: Request,
    next: Next,
) -> Response {
    let allowed = OPEN_PATHS.contains(&request.uri().path())
        || match credentials(&request) {
            Some((name, password)) => passwords.accepts(&name, password).await,
            None => false,
        };
    if allowed {
        return next.run(request).await;
    }
    let challenge = [(header::WWW_AUTHENTICATE, r#"Basic realm="schedwatch", charset="UTF-8""#)];
    (StatusCode::UNAUTHORIZED, challenge, "Unauthorized\n").into_response()
}

fn credentials(request: &Request) -> Option<(String, String)> {
    let (scheme, encoded) = request.headers().get(header::AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    let pair = String::from_utf8(BASE64_STANDARD.decode(encoded.trim()).ok()?).ok()?;
    let (name, password) = pair.split_once(':')?;
    scheme.eq_ignore_ascii_case("basic").then(|| (name.to_owned(), password.to_owned()))
}
