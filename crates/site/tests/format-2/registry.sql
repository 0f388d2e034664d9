CREATE SCHEMA tagvouch_registry;
CREATE FUNCTION tagvouch_registry.refuse_change() RETURNS trigger
    LANGUAGE plpgsql
    AS $$ BEGIN RAISE 'the audit trail only grows'; END $$;
CREATE TABLE tagvouch_registry.acknowledgements (
    epc bytea NOT NULL,
    "time" bigint NOT NULL
);
CREATE TABLE tagvouch_registry.answers (
    change bigint NOT NULL,
    kept_until bigint NOT NULL,
    "time" bigint NOT NULL,
    digests bytea NOT NULL
);
CREATE TABLE tagvouch_registry.audit (
    "time" bigint NOT NULL,
    id bytea NOT NULL,
    actor text NOT NULL COLLATE pg_catalog."C",
    via text NOT NULL COLLATE pg_catalog."C",
    action text NOT NULL COLLATE pg_catalog."C",
    epc bytea,
    detail text COLLATE pg_catalog."C",
    reason text COLLATE pg_catalog."C"
);
CREATE TABLE tagvouch_registry.commits (
    generation bigint NOT NULL,
    stamp bigint NOT NULL
);
CREATE TABLE tagvouch_registry.findings (
    shipment bigint NOT NULL,
    epc bytea NOT NULL,
    verdict text NOT NULL COLLATE pg_catalog."C",
    "time" bigint NOT NULL,
    reader text NOT NULL COLLATE pg_catalog."C",
    reason text NOT NULL COLLATE pg_catalog."C",
    label text COLLATE pg_catalog."C",
    beside text COLLATE pg_catalog."C"
);
CREATE TABLE tagvouch_registry.format (
    version bigint NOT NULL
);
CREATE TABLE tagvouch_registry.items (
    shipment bigint NOT NULL,
    line bigint NOT NULL,
    epc bytea NOT NULL,
    label text COLLATE pg_catalog."C",
    pallet text COLLATE pg_catalog."C"
);
CREATE TABLE tagvouch_registry.kinds (
    scheme text NOT NULL COLLATE pg_catalog."C",
    tid_len bigint NOT NULL,
    carrier text NOT NULL COLLATE pg_catalog."C",
    tags bigint NOT NULL
);
CREATE TABLE tagvouch_registry.registry (
    id bigint NOT NULL,
    secrets bytea NOT NULL,
    generation bigint NOT NULL,
    moved_to text
);
CREATE TABLE tagvouch_registry.serials (
    gtin text NOT NULL COLLATE pg_catalog."C",
    serial bigint NOT NULL,
    tid bytea NOT NULL,
    epc bytea NOT NULL,
    scheme text NOT NULL COLLATE pg_catalog."C"
);
CREATE TABLE tagvouch_registry.shipments (
    id bigint NOT NULL,
    name text NOT NULL COLLATE pg_catalog."C",
    added bigint NOT NULL,
    items bigint NOT NULL,
    closed bigint NOT NULL
);
CREATE TABLE tagvouch_registry.sightings (
    epc bytea NOT NULL,
    place text NOT NULL COLLATE pg_catalog."C",
    "time" bigint NOT NULL,
    reader text NOT NULL COLLATE pg_catalog."C"
);
CREATE TABLE tagvouch_registry.site_states (
    change bigint NOT NULL,
    name text NOT NULL,
    state bytea NOT NULL
);
CREATE TABLE tagvouch_registry.state_clock (
    change bigint NOT NULL
);
CREATE TABLE tagvouch_registry.states (
    change bigint NOT NULL,
    epc bytea NOT NULL,
    state bytea NOT NULL
);
CREATE TABLE tagvouch_registry.tags (
    epc bytea NOT NULL,
    scheme text NOT NULL,
    key bytea,
    tid bytea,
    label text COLLATE pg_catalog."C",
    revoked boolean NOT NULL,
    carrier text,
    generation bigint NOT NULL
);
CREATE TABLE tagvouch_registry.tokens (
    name text NOT NULL COLLATE pg_catalog."C",
    added bigint NOT NULL,
    role text NOT NULL COLLATE pg_catalog."C",
    hash bytea NOT NULL,
    scope text COLLATE pg_catalog."C"
);
INSERT INTO tagvouch_registry.acknowledgements VALUES ('\x000000000000000000000123', 1798711200000000);
INSERT INTO tagvouch_registry.answers VALUES (1, 1798711136724787, 1798711066724787, '\x00112233445566778899');
INSERT INTO tagvouch_registry.audit VALUES (1798711048418297, '\x27c3ca60bae68306fe55c176daff9fbf', 'root', 'system', 'token-add', NULL, 'wall, as viewer', NULL);
INSERT INTO tagvouch_registry.audit VALUES (1798711065609639, '\x38059c786402f577013d3379061a79c5', 'root', 'system', 'shipment-add', NULL, 'ASN-1, with 2 items', NULL);
INSERT INTO tagvouch_registry.commits VALUES (1, 4961742438289233030);
INSERT INTO tagvouch_registry.findings VALUES (9034386862122163539, '\x3074257bf7194e4000001a85', 'genuine', 1798711066724787, 'dock', 'answered a fresh AES challenge with its key', 'Pümpe 7', NULL);
INSERT INTO tagvouch_registry.format VALUES (2);
INSERT INTO tagvouch_registry.items VALUES (9034386862122163539, 0, '\x3074257bf7194e4000001a85', 'Pump', 'P1');
INSERT INTO tagvouch_registry.items VALUES (9034386862122163539, 1, '\x3074257bf7194e4000001a86', '0042', 'P1');
INSERT INTO tagvouch_registry.kinds VALUES ('aes-tam1', 0, 'authenticate', 2);
INSERT INTO tagvouch_registry.kinds VALUES ('tid-mac', 12, 'authenticate', 1);
INSERT INTO tagvouch_registry.registry VALUES (29167, '\xb69e56230f3f6160da7c3ac8a7c00e4579393c4c35c492c01dd0b982ece636dc6347362c54c325c15bc94029506e75d7bf61086ee575889b2d26cf466bce4684cdf7e4015ff004a1aff8ff7e', 1, NULL);
INSERT INTO tagvouch_registry.serials VALUES ('80614141123458', 9000, '\xe28011912000000000000001', '\x3034257bf7194e4000002328', 'tid');
INSERT INTO tagvouch_registry.shipments VALUES (9034386862122163539, 'ASN-1', 1798711065609287, 2, 0);
INSERT INTO tagvouch_registry.sightings VALUES ('\x3074257bf7194e4000001a85', 'oslo', 1798711066724787, 'dock');
INSERT INTO tagvouch_registry.state_clock VALUES (1);
INSERT INTO tagvouch_registry.states VALUES (1, '\x3074257bf7194e4000001a85', '\x9254f6ce3773e375617ea666a80663c58e9857ac44d019953c4caeecb4a32f13a4547c');
INSERT INTO tagvouch_registry.tags VALUES ('\x000000000000000000000123', 'aes-tam1', NULL, NULL, NULL, true, NULL, 1);
INSERT INTO tagvouch_registry.tags VALUES ('\x3074257bf7194e4000001a85', 'aes-tam1', '\x9433e5523f45d5e039af542da68d5a02c663d88cf995287d195a05c5aff4d82cbe956e6a9be6934a8d5a3bb4', NULL, 'Pümpe 7', false, NULL, 1);
INSERT INTO tagvouch_registry.tags VALUES ('\x3074257bf7194e4000001a86', 'tid-mac', NULL, '\xe2c068920000003a1e2086e6', '0042', false, NULL, 1);
INSERT INTO tagvouch_registry.tokens VALUES ('wall', 1798711048418019, 'viewer', '\x0a790a99cb1b0fd9e8e98a5b5ddf7c0e55e203e9b0b361aefffc4bab9026c0cc', NULL);
INSERT INTO tagvouch_registry.tokens VALUES ('warehouse', 1798711049000000, 'verifier', '\x5d2f0e6b7a41c9d38e10f4a2b6c7d8e9f00112233445566778899aabbccddeef', '[["3074257BF4/38"],["ASN-1"]]');
ALTER TABLE ONLY tagvouch_registry.acknowledgements
    ADD CONSTRAINT acknowledgements_pkey PRIMARY KEY (epc);
ALTER TABLE ONLY tagvouch_registry.answers
    ADD CONSTRAINT answers_pkey PRIMARY KEY (change);
ALTER TABLE ONLY tagvouch_registry.audit
    ADD CONSTRAINT audit_pkey PRIMARY KEY ("time", id);
ALTER TABLE ONLY tagvouch_registry.commits
    ADD CONSTRAINT commits_pkey PRIMARY KEY (generation);
ALTER TABLE ONLY tagvouch_registry.findings
    ADD CONSTRAINT findings_pkey PRIMARY KEY (shipment, epc);
ALTER TABLE ONLY tagvouch_registry.items
    ADD CONSTRAINT items_pkey PRIMARY KEY (shipment, line);
ALTER TABLE ONLY tagvouch_registry.kinds
    ADD CONSTRAINT kinds_pkey PRIMARY KEY (scheme, tid_len, carrier);
ALTER TABLE ONLY tagvouch_registry.serials
    ADD CONSTRAINT serials_pkey PRIMARY KEY (gtin, serial);
ALTER TABLE ONLY tagvouch_registry.shipments
    ADD CONSTRAINT shipments_name_key UNIQUE (name);
ALTER TABLE ONLY tagvouch_registry.shipments
    ADD CONSTRAINT shipments_pkey PRIMARY KEY (id);
ALTER TABLE ONLY tagvouch_registry.sightings
    ADD CONSTRAINT sightings_pkey PRIMARY KEY (epc, place);
ALTER TABLE ONLY tagvouch_registry.site_states
    ADD CONSTRAINT site_states_pkey PRIMARY KEY (name);
ALTER TABLE ONLY tagvouch_registry.states
    ADD CONSTRAINT states_epc_key UNIQUE (epc);
ALTER TABLE ONLY tagvouch_registry.states
    ADD CONSTRAINT states_pkey PRIMARY KEY (change);
ALTER TABLE ONLY tagvouch_registry.tags
    ADD CONSTRAINT tags_pkey PRIMARY KEY (epc);
ALTER TABLE ONLY tagvouch_registry.tokens
    ADD CONSTRAINT tokens_pkey PRIMARY KEY (name);
CREATE INDEX answers_by_age ON tagvouch_registry.answers USING btree (kept_until);
CREATE INDEX changed_tags ON tagvouch_registry.tags USING btree (generation, epc);
CREATE INDEX open_shipments ON tagvouch_registry.shipments USING btree (closed);
CREATE INDEX serials_by_chip ON tagvouch_registry.serials USING btree (tid);
CREATE TRIGGER audit_stands BEFORE DELETE OR UPDATE OR TRUNCATE ON tagvouch_registry.audit FOR EACH STATEMENT EXECUTE FUNCTION tagvouch_registry.refuse_change();
