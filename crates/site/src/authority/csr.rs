//! A request from a reader that keeps its own key.

use std::path::Path;

use rustls::pki_types::CertificateSigningRequestDer;
use tagvouch_link::x509::{common_name, host};
use tagvouch_link::{KeyType, Role, SettingsError, files};
use x509_parser::prelude::{FromDer, ParsedExtension, X509CertificationRequest};

use super::{AuthorityError, Request};

/// A PKCS#10 certificate signing request whose signature has been checked.
#[derive(Debug, Clone)]
pub struct SigningRequest {
    name: String,
    hosts: Vec<String>,
    pub(super) key_type: KeyType,
    pub(super) public_key: Vec<u8>,
}

impl SigningRequest {
    /// Reads a PEM or DER file.
    pub fn load(path: &Path) -> Result<Self, AuthorityError> {
        let refuse = |problem: &str| AuthorityError::from(SettingsError::content(path, problem));
        let blocks = files::blocks::<CertificateSigningRequestDer<'_>>(path, "signing request")?;
        let [der] = &blocks[..] else {
            return Err(refuse("holds several signing requests; give one at a time"));
        };
        let (_, request) = X509CertificationRequest::from_der(der)
            .map_err(|_| refuse("is not a certificate signing request, or is damaged"))?;
        let content = &request.certification_request_info;
        let key_type = KeyType::of(&content.subject_pki);
        if key_type.is_weak() || matches!(key_type, KeyType::P521 | KeyType::Other) {
            return Err(refuse(&format!(
                "has an unsuitable key ({key_type}); make a request with P-256, P-384, or RSA of \
                 at least 2048 bits"
            )));
        }
        request.verify_signature().map_err(|_| {
            refuse("has a signature that does not verify; make a new request, signed with SHA-256")
        })?;
        let mut hosts = Vec::new();
        for extension in request.requested_extensions().into_iter().flatten() {
            if let ParsedExtension::SubjectAlternativeName(names) = extension {
                hosts.extend(names.general_names.iter().filter_map(host));
            }
        }
        let name = common_name(&content.subject).or(hosts.first().cloned()).unwrap_or_default();
        Ok(Self { name, hosts, key_type, public_key: content.subject_pki.raw.to_vec() })
    }

    /// The name and hosts that it asks for. They are the requester's claim: show them to the
    /// operator, or change them, before [`Authority::sign`](super::Authority::sign).
    pub fn to_request(&self, role: Role) -> Request {
        Request {
            hosts: self.hosts.clone(),
            key_type: self.key_type,
            ..Request::new(role, &self.name)
        }
    }
}
