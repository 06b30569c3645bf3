-- The failure bank, format version 1. docs/reference/formats.md describes it.
CREATE TABLE images (
    id TEXT PRIMARY KEY,
    png BLOB NOT NULL
) STRICT;

CREATE TABLE records (
    id TEXT PRIMARY KEY,
    task TEXT,
    variation TEXT,
    episode TEXT,
    instruction TEXT,
    robot TEXT,
    seed INTEGER,
    attempt INTEGER,
    recording TEXT,
    start_s REAL,
    duration_s REAL,
    initial_image TEXT REFERENCES images
) STRICT;

CREATE TABLE keyframes (
    id TEXT PRIMARY KEY,
    time_s REAL NOT NULL,
    frame INTEGER,
    images TEXT NOT NULL, -- JSON: image ids by camera
    horizon INTEGER NOT NULL, -- 0 without actions
    valid_steps INTEGER NOT NULL,
    states BLOB, -- horizon rows of little-endian float64
    actions BLOB
) STRICT;

CREATE TABLE descriptions (
    id INTEGER PRIMARY KEY, -- a higher one is newer
    record TEXT NOT NULL REFERENCES records,
    source TEXT NOT NULL,
    by TEXT NOT NULL,
    time_s REAL NOT NULL,
    category TEXT NOT NULL,
    description TEXT NOT NULL,
    advice TEXT NOT NULL,
    correction TEXT, -- JSON
    keyframe TEXT REFERENCES keyframes
) STRICT;

CREATE INDEX descriptions_of_record ON descriptions (record);
