SET search_path = tagvouch_registry;
CREATE SCHEMA tagvouch_registry;
CREATE TABLE format (version bigint NOT NULL);
CREATE TABLE registry (
    id bigint NOT NULL, secrets bytea NOT NULL, generation bigint NOT NULL, moved_to text
);
CREATE TABLE commits (generation bigint PRIMARY KEY, stamp bigint NOT NULL);
CREATE TABLE kinds (
    scheme text COLLATE "C", tid_len bigint, carrier text COLLATE "C", tags bigint NOT NULL,
    PRIMARY KEY (scheme, tid_len, carrier)
);
CREATE TABLE tags (
    epc bytea PRIMARY KEY, scheme text NOT NULL, key bytea, tid bytea, label text COLLATE "C",
    revoked boolean NOT NULL, carrier text, generation bigint NOT NULL
);
CREATE INDEX changed_tags ON tags (generation, epc);
CREATE TABLE state_clock (change bigint NOT NULL);
CREATE TABLE states (change bigint PRIMARY KEY, epc bytea NOT NULL UNIQUE, state bytea NOT NULL);
CREATE TABLE site_states (change bigint NOT NULL, name text PRIMARY KEY, state bytea NOT NULL);
INSERT INTO format VALUES (1);
INSERT INTO registry VALUES (29167, '\xb69e56230f3f6160da7c3ac8a7c00e4579393c4c35c492c01dd0b982ece636dc6347362c54c325c15bc94029506e75d7bf61086ee575889b2d26cf466bce4684cdf7e4015ff004a1aff8ff7e', 1, NULL);
INSERT INTO commits VALUES (0, 29167);
INSERT INTO commits VALUES (1, -18000);
INSERT INTO kinds VALUES ('aes-tam1', 0, 'authenticate', 2);
INSERT INTO kinds VALUES ('tid-mac', 12, 'authenticate', 1);
INSERT INTO tags VALUES ('\x000000000000000000000123', 'aes-tam1', NULL, NULL, NULL, true, NULL, 1);
INSERT INTO tags VALUES ('\x3074257bf7194e4000001a85', 'aes-tam1', '\x9433e5523f45d5e039af542da68d5a02c663d88cf995287d195a05c5aff4d82cbe956e6a9be6934a8d5a3bb4', NULL, 'Pümpe 7', false, NULL, 1);
INSERT INTO tags VALUES ('\x3074257bf7194e4000001a86', 'tid-mac', NULL, '\xe2c068920000003a1e2086e6', '0042', false, NULL, 1);
INSERT INTO state_clock VALUES (1);
INSERT INTO states VALUES (1, '\x3074257bf7194e4000001a85', '\x9254f6ce3773e375617ea666a80663c58e9857ac44d019953c4caeecb4a32f13a4547c');
