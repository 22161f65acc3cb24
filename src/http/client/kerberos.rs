//! SPNEGO tokens from the system's GSSAPI library.
//!
//! Credentials come from the ticket cache (`KRB5CCNAME`), or from a keytab (`KRB5_CLIENT_KTNAME`), from which the
//! library renews them itself. The server is not authenticated in return: that is TLS's job.

use libgssapi::context::{ClientCtx, CtxFlags};
use libgssapi::name::Name;
use libgssapi::oid::{GSS_MECH_SPNEGO, GSS_NT_HOSTBASED_SERVICE};

use crate::http::files::SettingsError;

/// A token for the service `HTTP@host`, good for one request. Blocks while it asks the KDC.
pub(super) fn token(host: &str) -> Result<Vec<u8>, SettingsError> {
    let service = format!("HTTP@{host}");
    let failed =
        |cause: &str| SettingsError::new("kerberos", format_args!("no ticket for {service}: {cause}"));
    let token = Name::new(service.as_bytes(), Some(GSS_NT_HOSTBASED_SERVICE))
        .and_then(|name| {
            ClientCtx::new(None, name, CtxFlags::empty(), Some(GSS_MECH_SPNEGO)).step(None, None)
        })
        .map_err(|error| failed(error.to_string().trim()))?;
    token.map(|token| token.to_vec()).ok_or_else(|| failed("the library returned no token"))
}

#[cfg(test)]
mod tests {
    use std::net::{TcpListener, TcpStream};
    use std::process::{Child, Command};
    use std::{env, fs};

    use axum::Router;
    use axum::http::{HeaderMap, StatusCode};
    use axum::routing::get;
    use base64::prelude::{BASE64_STANDARD, Engine};
    use libgssapi::context::{SecurityContext, ServerCtx};

    use crate::http::testing::{Server, eventually};
    use crate::http::{Client, ClientSettings, HttpError};

    /// Set in the process that runs inside the test's realm.
    const IN_REALM: &str = "SCHEDWATCH_TEST_REALM";

    struct Kdc(Child);

    impl Drop for Kdc {
        fn drop(&mut self) {
            self.0.kill().ok();
            self.0.wait().ok();
        }
    }

    /// GSSAPI reads its settings from the environment, so the test makes a realm and runs itself again in it.
    #[tokio::test]
    #[ignore = "needs krb5-kdc and krb5-admin-server"]
    async fn a_server_that_checks_tickets_accepts_ours() {
        if env::var_os(IN_REALM).is_some() {
            return exchange_tickets().await;
        }

        let directory = tempfile::tempdir().unwrap();
        let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
        let root = directory.path().display();
        let profile = format!(
            "[libdefaults]\n default_realm = TEST\n dns_lookup_kdc = false\n dns_canonicalize_hostname = false\n \
             qualify_shortname = \"\"\n[realms]\n TEST = {{\n kdc = {address}\n kdc_listen = {address}\n \
             kdc_tcp_listen = {address}\n database_name = {root}/db\n key_stash_file = {root}/stash\n }}\n"
        );
        fs::write(directory.path().join("krb5.conf"), profile).unwrap();
        let command = |program: &str| {
            let mut command = Command::new(program);
            command.current_dir(&directory).env(IN_REALM, "1").env("KRB5CCNAME", "MEMORY:test");
            command.envs([
                ("KRB5_CONFIG", "krb5.conf"),
                ("KRB5_KDC_PROFILE", "krb5.conf"),
                ("KRB5RCACHEDIR", "."),
            ]);
            command.envs([("KRB5_CLIENT_KTNAME", "client.keytab"), ("KRB5_KTNAME", "server.keytab")]);
            command
        };
        let run = |program: &str, arguments: &[&str]| {
            let output = command(program).args(arguments).output().unwrap();
            assert!(output.status.success(), "{program}: {output:?}");
            String::from_utf8(output.stdout).unwrap()
        };

        run("kdb5_util", &["create", "-s", "-P", "test"]);
        for (principal, keytab) in [("schedwatch", "client.keytab"), ("HTTP/127.0.0.1", "server.keytab")] {
            run("kadmin.local", &["addprinc", "-randkey", principal]);
            run("kadmin.local", &["ktadd", "-k", keytab, principal]);
        }
        let _kdc = Kdc(command("krb5kdc").arg("-n").spawn().unwrap());
        eventually("the KDC listens", async || TcpStream::connect(address).is_ok()).await;

        let this_test = "kerberos::tests::a_server_that_checks_tickets_accepts_ours";
        let report = run(env::current_exe().unwrap().to_str().unwrap(), &["--ignored", this_test]);
        assert!(report.contains("1 passed"), "{report}");
    }

    async fn exchange_tickets() {
        let whoami = |headers: HeaderMap| async move { principal(&headers).ok_or(StatusCode::UNAUTHORIZED) };
        let server = Server::start(Router::new().route("/", get(whoami))).await;
        let client = Client::new(&ClientSettings { kerberos: true, ..ClientSettings::default() }).unwrap();

        // Twice, because the server refuses a replayed token.
        for _ in 0..2 {
            assert_eq!(client.get(&server.url("/")).await.unwrap(), b"schedwatch@TEST");
        }

        let anonymous = Client::new(&ClientSettings::default()).unwrap();
        assert!(matches!(anonymous.get(&server.url("/")).await, Err(HttpError::Status { status: 401, .. })));

        let mut unknown = server.url("/");
        unknown.set_host(Some("localhost")).unwrap();
        let error = client.get(&unknown).await.unwrap_err().to_string();
        assert!(error.contains("no ticket for HTTP@localhost"), "{error}");
    }

    fn principal(headers: &HeaderMap) -> Option<String> {
        let token = headers.get("authorization")?.to_str().ok()?.strip_prefix("Negotiate ")?;
        let mut context = ServerCtx::new(None);
        context.step(&BASE64_STANDARD.decode(token).ok()?, None).ok()?;
        context.is_complete().then(|| context.source_name().unwrap().to_string())
    }
}
