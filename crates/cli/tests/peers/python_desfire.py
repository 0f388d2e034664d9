"""python-desfire makes and uses an application of its own, through the PC/SC service."""

from desfire import DESFire, DESFireKey, PCSCDevice
from desfire.enums import DESFireCommunicationMode, DESFireKeySettings, DESFireKeyType
from desfire.exceptions import DESFireCommunicationError
from desfire.schemas import FilePermissions, FileSettings, KeySettings
from smartcard.System import readers

ENCIPHERED = DESFireCommunicationMode.ENCRYPTED
AES = KeySettings(
    key_type=DESFireKeyType.DF_KEY_AES, settings=[DESFireKeySettings.KS_FACTORY_DEFAULT]
)
ZEROS, SECRET = "00" * 16, "0123456789ABCDEF" * 2

connection = readers()[0].createConnection()
connection.connect()
card = DESFire(PCSCDevice(connection.component))
card.authenticate(0, DESFireKey(card.get_key_setting(), "00" * 8))
print("uid", bytes(card.get_real_uid()).hex())
card.create_application("DEADBE", AES, 2)
print("applications", *(bytes(id).hex() for id in card.get_application_ids()))

card.select_application("DEADBE")
card.authenticate(0, DESFireKey(AES, ZEROS))
card.change_key(1, DESFireKey(AES, ZEROS), DESFireKey(AES, SECRET), 7)
rights = FilePermissions(read_key=1, write_key=1, read_write_key=1)
card.create_standard_file(1, FileSettings(ENCIPHERED, permissions=rights, file_size=8))
card.authenticate(1, DESFireKey(AES, SECRET))
card.write_file_data(1, 0, ENCIPHERED, list(b"badge 12"))
print("read", bytes(card.read_file_data(1, card.get_file_settings(1))).decode())
print("version", card.get_key_version(1))
try:
    card.authenticate(1, DESFireKey(AES, ZEROS))
except DESFireCommunicationError as refusal:
    print("refused", hex(refusal.status_code))
