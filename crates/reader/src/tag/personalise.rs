//! The steps on the air that make a tag. Each can be cut short anywhere, and done again.

use tagvouch_auth::{AES_TAM1, Check, Evidence, Identity, Scheme, TID_MAC};
use tagvouch_crypto::Key;
use tagvouch_gen2::chips::{Cipher, KeySlot, PasswordLayout};
use tagvouch_gen2::{Bank, Epc, LockField, LockState, Pc};
use tagvouch_llrp::client::{AuthenticateForm, Operation};
use tagvouch_registry::Passwords;
use zeroize::Zeroizing;

use super::{PASSWORD_WORDS, PC_WORD, Refusal, Tag, TagError, epc_writes, words_of};

/// What a tag holds before it is changed.
pub(super) struct Examined {
    pc: Pc,
    /// `None` if they are locked.
    passwords: Option<Passwords>,
    proof: Proof,
}

/// The state of what the scheme needs on the chip.
enum Proof {
    Nothing,
    Mac(Vec<u8>),
    OpenKey(KeySlot),
    ActiveKey,
}

/// What a tag is to hold.
pub(super) struct Secrets {
    pub(super) epc: Epc,
    pub(super) scheme: &'static dyn Scheme,
    pub(super) form: Option<AuthenticateForm>,
    pub(super) key: Key,
    pub(super) passwords: Passwords,
    /// The site's access password for the EPC that it has now.
    pub(super) earlier_password: u32,
}

const NO_PASSWORDS: Passwords = Passwords { kill: 0, access: 0 };

impl Examined {
    pub(super) fn is_blank(&self) -> bool {
        self.passwords == Some(NO_PASSWORDS) && !matches!(self.proof, Proof::ActiveKey)
    }
}

impl Tag<'_> {
    /// Reads what the tag holds, and refuses a chip that cannot take the scheme or the EPC.
    pub(super) async fn examine(
        &mut self,
        scheme: &'static dyn Scheme,
        epc_len: usize,
    ) -> Result<Examined, TagError> {
        if !(self.chip.has_serial() || scheme == TID_MAC && self.chip.may_have_serial()) {
            return Err(Refusal::NoSerial.into());
        }
        self.selection.tid = Some(self.chip.tid.clone());
        let slot = (scheme == AES_TAM1).then(|| self.key_slot()).transpose()?;
        let mac_words = stored_words(scheme);
        let mut reads =
            vec![read(Bank::Epc, PC_WORD, 1), read(Bank::Epc, PC_WORD + epc_len as u16 / 2, 1)];
        reads.extend(slot.map(|slot| read(Bank::User, slot.word, 1)));
        reads.extend(mac_words.map(|words| read(Bank::User, 0, words)));
        reads.extend(self.layout().has_access().then(|| read(Bank::Reserved, 0, 4)));

        let given = std::mem::take(&mut self.selection.password);
        let outcomes = self.try_each("read the tag", &reads).await;
        self.selection.password = given;
        let mut outcomes = outcomes?.into_iter().map(Result::ok);
        let mut next = || outcomes.next().flatten();
        let (pc, _) = next().zip(next()).ok_or(Refusal::EpcTooLong(8 * epc_len))?;
        let proof = match (slot, mac_words) {
            (Some(slot), _) => next().map_or(Proof::ActiveKey, |_| Proof::OpenKey(slot)),
            (_, Some(words)) => {
                Proof::Mac(next().ok_or(Refusal::TooLittleMemory(16 * usize::from(words)))?)
            }
            _ => Proof::Nothing,
        };
        let passwords = if self.layout().has_access() {
            next().and_then(|bytes| passwords_in(&bytes))
        } else {
            Some(NO_PASSWORDS)
        };
        Ok(Examined { pc: Pc(words_of(&pc)?[0]), passwords, proof })
    }

    /// Says whether the tag ends up locked.
    pub(super) async fn personalise(
        &mut self,
        examined: Examined,
        secrets: &Secrets,
        lock: Option<LockState>,
    ) -> Result<bool, TagError> {
        match examined.passwords {
            Some(passwords) => self.selection.password = passwords.access,
            None => self.find_password(secrets).await?,
        }
        if matches!(examined.proof, Proof::ActiveKey) {
            self.verify(secrets, None).await?.map_err(|_| Refusal::OtherKey)?;
        }
        self.write_identity(&examined, secrets).await?;
        let activation = match examined.proof {
            Proof::OpenKey(KeySlot { activation_word: start, activation, .. }) => {
                Some(Operation::Write { bank: Bank::User, start, data: vec![activation] })
            }
            _ => None,
        };
        self.verify(secrets, activation).await?.map_err(|reason| {
            TagError::Unconfirmed(format!("the tag was written, but does not verify: {reason}"))
        })?;
        match lock {
            Some(state) => self.protect(&examined, secrets, state).await,
            None => Ok(false),
        }
    }

    fn layout(&self) -> PasswordLayout {
        PasswordLayout::of(&self.chip.tid)
    }

    fn key_slot(&self) -> Result<KeySlot, Refusal> {
        let model = self.chip.model().ok_or(Refusal::NoKeyAddress("this unknown chip"))?;
        if model.cipher != Some(Cipher::Aes128) {
            return Err(Refusal::NoCipher(&model.title));
        }
        model.key.ok_or(Refusal::NoKeyAddress(&model.title))
    }

    /// Settles on the password that opens the tag: the one given, or one of the site's from an
    /// earlier run, whole or half written.
    async fn find_password(&mut self, secrets: &Secrets) -> Result<(), TagError> {
        let (given, earlier) = (self.selection.password, secrets.earlier_password);
        let new = secrets.passwords.access;
        let half_written = [given, earlier].map(|old| (new & 0xFFFF_0000) | (old & 0xFFFF));
        let whole = [given, new, earlier].into_iter().filter(|&password| password != 0);
        for candidate in [0].into_iter().chain(whole).chain(half_written) {
            self.selection.password = candidate;
            match self.read(Bank::Reserved, PASSWORD_WORDS.start, 2).await {
                Ok(read) => {
                    self.selection.password =
                        read.first_chunk().map_or(candidate, |word| u32::from_be_bytes(*word));
                    return Ok(());
                }
                Err(TagError::Failed { .. }) => {}
                Err(error) => return Err(error),
            }
        }
        self.selection.password = given;
        Err(Refusal::OtherPassword.into())
    }

    /// Writes the EPC, and then the MAC or the key.
    async fn write_identity(
        &mut self,
        examined: &Examined,
        secrets: &Secrets,
    ) -> Result<(), TagError> {
        let Secrets { epc, scheme, ref key, .. } = *secrets;
        let mut writes = Vec::new();
        if self.chip.has_serial() && (epc != self.chip.epc || self.is_epc_changing) {
            writes = epc_writes(examined.pc, epc)?;
        } else if epc != self.chip.epc {
            self.set_epc(epc).await?;
        }
        let half = scheme.tag_half(key, Identity { epc: epc.as_bytes(), tid: &self.chip.tid });
        let half = half.expect("an enrolled or derived key fits its scheme");
        let value = match &examined.proof {
            Proof::Mac(stored) if stored != half.stored() => Some((0, half.stored())),
            Proof::OpenKey(slot) => Some((slot.word, key.expose())),
            _ => None,
        };
        self.write_and_compare("write the tag", writes, value.map(|it| (Bank::User, it))).await?;
        self.chip.epc = epc;
        self.is_epc_changing = false;
        Ok(())
    }

    /// Does `first`, and then writes a value from a word on and reads it back.
    async fn write_and_compare(
        &mut self,
        action: &str,
        mut first: Vec<Operation>,
        value: Option<(Bank, (u16, &[u8]))>,
    ) -> Result<(), TagError> {
        if let Some((bank, (start, bytes))) = value {
            first.push(Operation::Write { bank, start, data: words_of(bytes)? });
            first.push(read(bank, start, bytes.len() as u16 / 2));
        }
        let last = self.until_refused(action, &first).await?.pop().transpose();
        let last = last.map_err(|failure| TagError::Failed { action: action.into(), failure })?;
        let read_back = Zeroizing::new(last.unwrap_or_default());
        match value {
            Some((bank, (_, bytes))) if *read_back != bytes => Err(TagError::Unconfirmed(format!(
                "the tag accepted the write, but its {bank} bank reads back otherwise"
            ))),
            _ => Ok(()),
        }
    }

    /// Verifies the tag as a gateway would, after any `activation` of its key. The two go in one
    /// AccessSpec, so a reader that refuses Authenticate activates nothing. A chip refuses to
    /// activate twice, as after a lost reply, so only the proof says whether that worked.
    async fn verify(
        &mut self,
        secrets: &Secrets,
        activation: Option<Operation>,
    ) -> Result<Result<(), &'static str>, TagError> {
        let (scheme, action) = (secrets.scheme, "verify the tag");
        let message = scheme.challenge(&mut rand::rng());
        let question = match (secrets.form.zip(scheme.evidence().suite()), stored_words(scheme)) {
            (Some((form, suite)), _) => {
                Operation::Authenticate { form, suite, message: message.clone() }
            }
            (_, Some(words)) => read(Bank::User, 0, words),
            _ => read(Bank::Tid, 0, self.chip.tid.len() as u16 / 2),
        };
        let operations = Vec::from_iter(activation.into_iter().chain([question]));
        let answer = self.try_each(action, &operations).await?.pop().expect("one for each");
        let answer =
            answer.map_err(|failure| TagError::Failed { action: action.into(), failure })?;
        // The reader ran this only on a tag with exactly the chip's EPC and TID.
        let identity = Identity { epc: self.chip.epc.as_bytes(), tid: &self.chip.tid };
        Ok(match scheme.check(&secrets.key, identity, &message, &answer) {
            Check::Valid(_) => Ok(()),
            Check::Wrong(reason) | Check::Unusable(reason) => Err(reason),
        })
    }

    async fn protect(
        &mut self,
        examined: &Examined,
        secrets: &Secrets,
        state: LockState,
    ) -> Result<bool, TagError> {
        if !self.layout().has_access() {
            if state == LockState::PermanentlyLocked {
                self.lock(&LockField::ALL.map(|field| (field, state))).await?;
            }
            return Ok(state == LockState::PermanentlyLocked);
        }
        let Passwords { kill, access } = secrets.passwords;
        let both = Zeroizing::new([kill, access].map(u32::to_be_bytes).concat());
        let start = if self.layout() == PasswordLayout::Shared { PASSWORD_WORDS.start } else { 0 };
        let bytes = &both[2 * usize::from(start)..];
        if self.has_password() {
            // Word by word, since the password that opens the tag changes on the way.
            if self.read(Bank::Reserved, start, PASSWORD_WORDS.end - start).await? != bytes {
                self.write(Bank::Reserved, start, bytes).await?;
            }
        } else {
            let value = Some((Bank::Reserved, (start, bytes)));
            self.write_and_compare("write the passwords", Vec::new(), value).await?;
            self.selection.password = access;
        }
        let shows_user_memory = examined.pc.0 & Pc::USER_MEMORY != 0 || secrets.scheme == TID_MAC;
        let has_user_memory = self.chip.model().map_or(shows_user_memory, |it| it.user_bits > 0);
        let mut locks = vec![
            (LockField::KillPassword, LockState::Locked),
            (LockField::AccessPassword, LockState::Locked),
            (LockField::Epc, state),
        ];
        locks.extend(has_user_memory.then_some((LockField::User, state)));
        self.lock(&locks).await.map(|()| true)
    }
}

fn read(bank: Bank, start: u16, words: u16) -> Operation {
    Operation::Read { bank, start, words }
}

fn stored_words(scheme: &dyn Scheme) -> Option<u16> {
    match scheme.evidence() {
        Evidence::Stored { words: words @ 1.., .. } => Some(words),
        _ => None,
    }
}

fn passwords_in(reserved: &[u8]) -> Option<Passwords> {
    let [kill, access] = *reserved.as_chunks().0.first_chunk()?;
    Some(Passwords { kill: u32::from_be_bytes(kill), access: u32::from_be_bytes(access) })
}
