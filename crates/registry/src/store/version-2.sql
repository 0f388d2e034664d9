CREATE TABLE audit (
    time INTEGER, id BLOB, actor TEXT NOT NULL, via TEXT NOT NULL, action TEXT NOT NULL,
    epc BLOB, detail TEXT, reason TEXT, PRIMARY KEY (time, id)
) STRICT;
CREATE TABLE tokens (
    name TEXT PRIMARY KEY, added INTEGER NOT NULL, role TEXT NOT NULL, hash BLOB NOT NULL,
    scope TEXT
) STRICT;
CREATE TABLE answers (
    change INTEGER PRIMARY KEY, kept_until INTEGER NOT NULL, time INTEGER NOT NULL,
    digests BLOB NOT NULL
) STRICT;
CREATE INDEX answers_by_age ON answers (kept_until);
CREATE TABLE acknowledgements (epc BLOB PRIMARY KEY, time INTEGER NOT NULL) STRICT;
CREATE TABLE shipments (
    id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE, added INTEGER NOT NULL,
    items INTEGER NOT NULL, closed INTEGER NOT NULL
) STRICT;
CREATE INDEX open_shipments ON shipments (closed);
CREATE TABLE items (
    shipment INTEGER, line INTEGER, epc BLOB NOT NULL, label TEXT, pallet TEXT,
    PRIMARY KEY (shipment, line)
) STRICT;
CREATE TABLE findings (
    shipment INTEGER, epc BLOB, verdict TEXT NOT NULL, time INTEGER NOT NULL, reader TEXT NOT NULL,
    reason TEXT NOT NULL, label TEXT, beside TEXT, PRIMARY KEY (shipment, epc)
) STRICT;
CREATE TABLE serials (
    gtin TEXT, serial INTEGER, tid BLOB NOT NULL, epc BLOB NOT NULL, scheme TEXT NOT NULL,
    PRIMARY KEY (gtin, serial)
) STRICT;
CREATE INDEX serials_by_chip ON serials (tid);
CREATE TABLE sightings (
    epc BLOB, place TEXT, time INTEGER NOT NULL, reader TEXT NOT NULL, PRIMARY KEY (epc, place)
) STRICT;
