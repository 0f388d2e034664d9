//! Puts a failed handshake into an operator's words.

use std::io;
use std::sync::Arc;

use rustls::{AlertDescription as Alert, CertificateError, Error};

use crate::credentials::Identity;
use crate::handshake::Notes;
use crate::policy::{Refusal, out_of_date};
use crate::socket::DEADLINE;
use crate::{LinkError, LinkErrorKind as Kind, Profile, Remedy};

/// What this end knows of a handshake. An alert is a single number, so the rest of the story
/// has to come from here.
pub(crate) struct Attempt {
    /// The dialled address, or the caller's.
    pub(crate) peer: String,
    /// The dialer's profile, or `None` at a listener.
    pub(crate) dialled: Option<Profile>,
    pub(crate) identity: Option<Arc<Identity>>,
    pub(crate) notes: Notes,
}

impl Attempt {
    /// Explains a handshake that failed, given the peer's first bytes.
    pub(crate) fn failed(&self, error: &io::Error, opening: &[u8]) -> LinkError {
        if let Some(refusal) = &self.notes.refusal {
            return self.refused(refusal).about(self.notes.leaf.clone());
        }
        let dialled = self.dialled.is_some();
        match opening {
            // LLRP: three reserved bits, a version from 1 to 3, and a length that is not absurd.
            [0x04..=0x0F] | [0x04..=0x0F, _] | [0x04..=0x0F, _, 0 | 1, ..] => {
                let fix = if dialled {
                    "dial it as llrp://, or switch the reader to secure mode"
                } else {
                    "switch it to TLS, or listen on llrp://"
                };
                return self.say(Kind::PlainLlrp, &format!("it speaks LLRP without TLS; {fix}"));
            }
            // A hello in the format of SSL 2, which old Java sends.
            [0x80..=0xFF, _, 1] => return self.nothing_in_common(),
            // A TLS alert or handshake record.
            [] | [21 | 22, ..] => {}
            _ => return self.say(Kind::NotTls, "it speaks neither TLS nor LLRP; check the port"),
        }
        if let Some(explained) = self.tls_error(error) {
            return explained;
        }
        if error.kind() == io::ErrorKind::TimedOut {
            let hint = match opening {
                [] if dialled => "it sent nothing, so check the port, or try llrp://",
                [] => "it sent nothing, as a plain LLRP client would; have it use TLS",
                _ => "it stalled, so check the network and its load",
            };
            self.say(Kind::TimedOut, &format!("timed out after {} s; {hint}", DEADLINE.as_secs()))
        } else if opening.is_empty() && self.dialled == Some(Profile::Modern) {
            let cause = "it hung up without answering; check that it has no other client";
            self.say(Kind::Closed, cause).mended_by(&[Remedy::LegacyProfile])
        } else if self.notes.asked {
            let cause = "it asked for our certificate and then hung up; check that certificate, \
                         and that it trusts our CA";
            self.say(Kind::Closed, cause)
        } else {
            self.say(Kind::Closed, "it hung up during the handshake; see its log")
        }
    }

    pub(crate) fn refused(&self, refusal: &Refusal) -> LinkError {
        LinkError::new(refusal.kind, format!("refused {}: {}", self.peer, refusal.reason))
            .mended_by(&refusal.remedies)
    }

    /// Explains an error that came from TLS and not from the network.
    pub(crate) fn tls_error(&self, error: &io::Error) -> Option<LinkError> {
        #[cfg(feature = "legacy-tls")]
        if let Some(fault) = crate::legacy::fault(error) {
            return Some(match fault {
                Ok(error) => self.explain(&error),
                Err(reason) => {
                    self.say(Kind::Protocol, &format!("OpenSSL reports {reason}; see its log"))
                }
            });
        }
        Some(self.explain(error.get_ref()?.downcast_ref()?))
    }

    fn explain(&self, error: &Error) -> LinkError {
        match error {
            Error::AlertReceived(alert) => self.alerted(*alert),
            Error::NoCertificatesPresented => self.refused(&Refusal::anonymous()),
            Error::InvalidCertificate(CertificateError::BadSignature) => {
                self.refused(&Refusal::keyless())
            }
            Error::PeerIncompatible(_) => self.nothing_in_common(),
            other => self.say(Kind::Protocol, &format!("{other}; see its log")),
        }
    }

    fn alerted(&self, alert: Alert) -> LinkError {
        // TLS 1.2 has no alert for a missing certificate, and uses the general one.
        let general = alert == Alert::HandshakeFailure;
        let explained = match alert {
            Alert::ProtocolVersion | Alert::InsufficientSecurity => self.nothing_in_common(),
            _ if general && self.dialled.is_some() && !self.notes.asked => self.nothing_in_common(),
            Alert::HandshakeFailure
            | Alert::NoCertificate
            | Alert::CertificateRequired
            | Alert::BadCertificate
            | Alert::UnsupportedCertificate
            | Alert::CertificateRevoked
            | Alert::CertificateExpired
            | Alert::CertificateUnknown
            | Alert::UnknownCA
            | Alert::DecryptError
            | Alert::AccessDenied => self.our_certificate_refused(alert),
            _ => self.say(Kind::Protocol, &format!("it sent the alert {alert:?}; see its log")),
        };
        explained.by_peer()
    }

    fn our_certificate_refused(&self, alert: Alert) -> LinkError {
        let peer = &self.peer;
        let Some(own) = self.identity.as_ref().map(|identity| &identity.info) else {
            let message =
                format!("{peer} demands a client certificate, and we have no certificate");
            return LinkError::new(Kind::NoCertificate, message).mended_by(&[Remedy::Certificate]);
        };
        let say = |kind, cause: &str| {
            LinkError::new(kind, format!("{peer} refused our certificate ({}): {cause}", own.name))
        };
        match (alert, out_of_date(own)) {
            _ if self.notes.asked && !self.notes.presented => {
                let cause = format!("it takes no {} key; issue one of another type", own.key_type);
                say(Kind::BadCertificate, &cause)
            }
            // A CA with the right name and another key shows as a signature that does not verify.
            (Alert::UnknownCA | Alert::DecryptError, _) => {
                let cause = format!(
                    "it trusts another CA than ours ({}); install our CA's certificate there, or \
                     use a certificate from its CA",
                    own.issuer
                );
                say(Kind::UnknownCa, &cause)
            }
            (Alert::CertificateRevoked, _) => {
                say(Kind::Revoked, &format!("serial {} is revoked; issue a new one", own.serial))
            }
            (Alert::AccessDenied, _) => {
                say(Kind::NotAllowed, "that name is not allowed there; add it to its allow-list")
            }
            (Alert::UnsupportedCertificate, _) => {
                let role = own.role.map_or("this kind of".into(), |role| format!("a {role}'s"));
                let cause =
                    format!("it does not take {role} certificate; use one for the other role");
                say(Kind::WrongRole, &cause)
            }
            (_, Some((kind, problem))) => say(kind, &format!("it {problem}")),
            (Alert::CertificateExpired, None) => say(
                Kind::NotYetValid,
                "it finds it expired or not yet valid, though it is valid here; check the clock at \
                 both ends, and the CA's own dates",
            ),
            (Alert::BadCertificate, None) if self.dialled.is_none() => {
                let cause = format!(
                    "most likely it dialled a name that the certificate lacks, which is for {}; \
                     have it dial one of those, or reissue the certificate",
                    own.hosts()
                );
                say(Kind::WrongName, &cause)
            }
            _ => {
                let cause = format!(
                    "it gave no reason ({alert:?}); check that it trusts our CA ({}), or has \
                     pinned {}",
                    own.issuer, own.fingerprint
                );
                say(Kind::BadCertificate, &cause)
            }
        }
    }

    fn nothing_in_common(&self) -> LinkError {
        let cause = "no TLS version or cipher suite in common";
        let fix = match self.dialled {
            Some(Profile::Modern) => {
                return self.say(Kind::NoCommonSuite, cause).mended_by(&[Remedy::LegacyProfile]);
            }
            Some(Profile::Legacy) => {
                "this system's OpenSSL has none that it offers; update the reader"
            }
            None => {
                "it must offer TLS 1.2 or 1.3 with ECDHE and AES-GCM or ChaCha20, for our key type"
            }
        };
        self.say(Kind::NoCommonSuite, &format!("{cause}; {fix}"))
    }

    fn say(&self, kind: Kind, cause: &str) -> LinkError {
        LinkError::new(kind, format!("TLS with {} failed: {cause}", self.peer))
    }
}
