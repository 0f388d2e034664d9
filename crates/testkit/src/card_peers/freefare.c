/* libfreefare on a DESFire that is reached through standard input and output. Debian's libnfc has
 * no driver for PC/SC, so this program stands in for the four calls that libfreefare makes to it. */

#include <freefare.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { FILE_SIZE = 896, TEXT_SIZE = 672, DATA_KEY = 2 };

#define CHECK(call) check((call) >= 0, #call)

static void check(bool holds, const char *what) {
    if (!holds) {
        fprintf(stderr, "failed: %s\n", what);
        exit(1);
    }
}

int nfc_initiator_transceive_bytes(nfc_device *device, const uint8_t *command, const size_t length,
                                   uint8_t *reply, const size_t room, int timeout) {
    char line[1024];
    size_t count = 0;
    printf("> ");
    for (size_t at = 0; at < length; at++) printf("%02X", command[at]);
    printf("\n");
    fflush(stdout);
    check(fgets(line, sizeof line, stdin), "reading a reply");
    for (uint8_t byte; sscanf(line + 2 * count, "%2hhx", &byte) == 1; reply[count++] = byte) {
        check(count < room, "a reply that fits");
    }
    return count;
}

int nfc_initiator_select_passive_target(nfc_device *device, const nfc_modulation modulation,
                                        const uint8_t *uid, const size_t length, nfc_target *target) {
    return 1;
}

int nfc_initiator_deselect_target(nfc_device *device) { return 0; }

int nfc_device_set_property_bool(nfc_device *device, const nfc_property property, const bool on) {
    return 0;
}

static void enter(MifareTag tag, uint32_t application, uint8_t slot, MifareDESFireKey key) {
    CHECK(mifare_desfire_select_application(tag, mifare_desfire_aid_new(application)));
    CHECK(mifare_desfire_authenticate_aes(tag, slot, key));
}

/* The same jobs as tagvouch does, in an application of its own. */
static void work(MifareTag tag, MifareDESFireKey key) {
    const uint32_t application = 0x123456;
    uint8_t zeros[16] = {0}, text[TEXT_SIZE], read[2 * FILE_SIZE];
    MifareDESFireKey factory = mifare_desfire_aes_key_new(zeros);
    struct mifare_desfire_version_info version;
    for (size_t at = 0; at < TEXT_SIZE; at++) text[at] = 1 + at % 251;

    puts("# provision");
    CHECK(mifare_desfire_get_version(tag, &version));
    CHECK(mifare_desfire_select_application(tag, NULL));
    CHECK(mifare_desfire_create_application_aes(tag, mifare_desfire_aid_new(application), 0x0B, 3));
    enter(tag, application, 0, factory);
    CHECK(mifare_desfire_create_backup_data_file(tag, 0, MDCM_ENCIPHERED, 0x2220, FILE_SIZE));
    for (int slot = DATA_KEY; slot >= 0; slot--) CHECK(mifare_desfire_change_key(tag, slot, key, factory));
    CHECK(mifare_desfire_authenticate_aes(tag, DATA_KEY, key));

    puts("# verify");
    enter(tag, application, DATA_KEY, key);

    puts("# write");
    enter(tag, application, DATA_KEY, key);
    CHECK(mifare_desfire_write_data_ex(tag, 0, 0, TEXT_SIZE, text, MDCM_ENCIPHERED));
    CHECK(mifare_desfire_commit_transaction(tag));

    puts("# read");
    enter(tag, application, DATA_KEY, key);
    CHECK(mifare_desfire_read_data_ex(tag, 0, 0, TEXT_SIZE, read, MDCM_ENCIPHERED));
    check(memcmp(read, text, TEXT_SIZE) == 0, "reading what was written");

    puts("# refusals");
    CHECK(mifare_desfire_write_data_ex(tag, 0, 0, 16, zeros, MDCM_ENCIPHERED));
    enter(tag, application, DATA_KEY, key);
    CHECK(mifare_desfire_read_data_ex(tag, 0, 0, 16, read, MDCM_ENCIPHERED));
    check(memcmp(read, text, 16) == 0, "losing a write that had no commit");
    enter(tag, application, 1, key);
    check(mifare_desfire_read_data_ex(tag, 0, 0, 16, read, MDCM_ENCIPHERED) < 0, "keeping to rights");
    check(mifare_desfire_authenticate_aes(tag, DATA_KEY, factory) < 0, "refusing the old key");
}

/* With a key in hex, it prints the start of the file in tagvouch's own application. */
int main(int count, char **arguments) {
    nfc_iso14443a_info card = {
        .btSak = 0x20, .szUidLen = 7, .abtUid = {4, 1, 2, 3, 4, 5, 6},
        .szAtsLen = 5, .abtAts = {0x75, 0x77, 0x81, 0x02, 0x80},
    };
    uint8_t secret[16] = "a key of its own", read[64];
    MifareTag tag = freefare_tag_new(calloc(1, 4096), card);
    CHECK(mifare_desfire_connect(tag));
    if (count < 2) {
        work(tag, mifare_desfire_aes_key_new_with_version(secret, 1));
        return 0;
    }
    for (int at = 0; at < 16; at++) sscanf(arguments[1] + 2 * at, "%2hhx", &secret[at]);
    enter(tag, 0x015654, DATA_KEY, mifare_desfire_aes_key_new(secret));
    CHECK(mifare_desfire_read_data_ex(tag, 0, 0, 16, read, MDCM_ENCIPHERED));
    printf("= %.16s\n", read);
    return 0;
}
