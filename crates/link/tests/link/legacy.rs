//! Readers with old firmware.

use tagvouch_link::{KeyType, LinkErrorKind as Kind, Profile, Remedy, Role};

use crate::support::{Site, says};

/// The profiles in this build.
pub(crate) const PROFILES: &[Profile] = if cfg!(feature = "legacy-tls") {
    &[Profile::Modern, Profile::Legacy]
} else {
    &[Profile::Modern]
};

/// The AES suites of Impinj's Octane 5.6 firmware.
const OCTANE: &str = "-tls1_2 -cipher AES128-SHA:AES128-GCM-SHA256";

#[tokio::test]
async fn the_modern_profile_points_to_the_legacy_one() {
    let Some(site) = Site::with_openssl() else { return };
    site.end(Role::Reader, "dock", |request| request.key_type = KeyType::Rsa(2048));
    let error = site.s_server("dock", OCTANE).talk_once(&site.client()).await.unwrap_err();
    assert_eq!((error.kind(), error.is_permanent()), (Kind::NoCommonSuite, true));
    assert_eq!(error.remedies(), [Remedy::LegacyProfile]);
}

#[cfg(not(feature = "legacy-tls"))]
#[test]
fn a_build_without_the_feature_says_how_to_get_it() {
    let mut settings = tagvouch_link::TlsSettings::default();
    settings.profile = Profile::Legacy;
    says(
        tagvouch_link::Dialer::new(&settings).unwrap_err(),
        "cargo build --release --features legacy-tls",
    );
}

#[cfg(feature = "legacy-tls")]
mod with_openssl {
    use tagvouch_link::{Dialer, TlsSettings};
    use tokio::io::AsyncReadExt;

    use super::*;
    use crate::refusals::{FAULTS, spoil};
    use crate::support::{DEMAND_CLIENT, Pair};

    fn legacy(mut settings: TlsSettings) -> TlsSettings {
        settings.profile = Profile::Legacy;
        settings
    }

    #[tokio::test]
    async fn old_suites_and_versions_connect_by_ca() {
        let Some(site) = Site::with_openssl() else { return };
        site.end(Role::Reader, "dock", |request| request.key_type = KeyType::Rsa(2048));
        let client = legacy(site.client());
        let cbc = format!("-tls1_2 -cipher AES128-SHA {DEMAND_CLIENT}");
        for (options, expected) in [
            (OCTANE, "TLS 1.2 TLS_RSA_WITH_AES_128_GCM_SHA256 RSA false"),
            (&cbc, "TLS 1.2 TLS_RSA_WITH_AES_128_CBC_SHA RSA true"),
            (
                "-tls1 -named_curve P-256 -cipher ECDHE-RSA-AES128-SHA@SECLEVEL=0",
                "TLS 1.0 TLS_ECDHE_RSA_WITH_AES_128_CBC_SHA secp256r1 false",
            ),
        ] {
            let info = site.s_server("dock", options).talk_once(&client).await.unwrap();
            assert_eq!(
                format!("{} {} {} {}", info.version, info.suite, info.key_exchange, info.mutual),
                expected
            );
        }
    }

    #[tokio::test]
    async fn a_common_name_counts_and_md5_does_not() {
        let Some(site) = Site::with_openssl() else { return };
        site.openssl(
            "req -x509 -newkey rsa:2048 -nodes -keyout root.key -out root.pem -subj /CN=Root",
        );
        let mut client = legacy(TlsSettings::default());
        client.ca = Some(site.path("root.pem"));
        let options = format!("{OCTANE}@SECLEVEL=0");
        site.openssl_certificate("old", "rsa:1024", "-CA root.pem -CAkey root.key -sha1");
        let server = site.s_server("old", &options);
        says(
            server.talk_once(&client).await.unwrap_err(),
            "only the common name old), not for 127.0.0.1",
        );
        client.server_name = Some("old".into());
        assert_eq!(server.talk_once(&client).await.unwrap().peer_name, "old");
        site.openssl_certificate("old", "rsa:1024", "-CA root.pem -CAkey root.key -md5");
        says(
            site.s_server("old", &options).talk_once(&client).await.unwrap_err(),
            "signed with MD5",
        );
    }

    #[tokio::test]
    async fn a_self_signed_reader_is_fetched_and_pinned() {
        let Some(site) = Site::with_openssl() else { return };
        site.openssl_certificate("old", "rsa:2048", "-signkey old.key -sha1 -days -1");
        let server = site.s_server("old", OCTANE);
        let mut client = legacy(site.client());
        assert_eq!(server.talk_once(&client).await.unwrap_err().kind(), Kind::UnknownCa);
        let fetched = Dialer::new(&client).unwrap().fetch_certificate(&server.address).await;
        client.pins = vec![fetched.unwrap().fingerprint];
        assert_eq!(
            server.talk_once(&client).await.unwrap().peer_certificate.fingerprint,
            site.fingerprint("old")
        );
        client.pins = vec![site.fingerprint("ca")];
        assert_eq!(server.talk_once(&client).await.unwrap_err().kind(), Kind::PinMismatch);
    }

    #[tokio::test]
    async fn each_fault_is_refused_as_in_the_modern_profile() {
        for (kind, reason, _) in
            FAULTS.into_iter().chain([(Kind::WrongName, "not for 127.0.0.1", "")])
        {
            let site = Site::new();
            let (judge, bad) = spoil(&site, kind);
            let [refusing, refused] = Pair::new(&legacy(judge), &bad).await.errors().await;
            // OpenSSL has no way to send the alert for "not allowed".
            let heard = if kind == Kind::NotAllowed { Kind::BadCertificate } else { kind };
            assert_eq!((refusing.kind(), refused.kind()), (kind, heard), "{refusing}; {refused}");
            says(refusing, reason);
        }
    }

    #[tokio::test]
    async fn links_end_on_an_abrupt_close_and_on_a_revocation() {
        let site = Site::new();
        let mut pair = Pair::new(&legacy(site.client()), &site.reader()).await;
        let [mut link, reader] = pair.links().await;
        drop(reader);
        assert_eq!(link.read(&mut [0]).await.unwrap(), 0);
        let [mut link, _reader] = pair.links().await;
        site.authority.revoke("dock").unwrap();
        says(link.read_u8().await.unwrap_err(), "was revoked on");
    }
}
