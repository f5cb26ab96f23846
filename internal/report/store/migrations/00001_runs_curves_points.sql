-- Migrations, like the queries, use only SQL that SQLite and PostgreSQL share.

-- +goose Up
CREATE TABLE runs (
    id              BIGINT PRIMARY KEY,
    attempt         INTEGER NOT NULL,
    date            TEXT NOT NULL,    -- YYYY-MM-DD, in UTC
    started_at      TEXT NOT NULL,    -- RFC 3339
    sort_key        TEXT NOT NULL,    -- digits that order runs by date, start and id
    standing        TEXT NOT NULL,
    source_standing TEXT NOT NULL,    -- the standing that the source itself gives
    state           TEXT NOT NULL,
    append_only     BOOLEAN NOT NULL,
    git_commit      TEXT NOT NULL,
    planned         INTEGER NOT NULL, -- counts of points
    valid           INTEGER NOT NULL,
    suspect         INTEGER NOT NULL,
    failed          INTEGER NOT NULL,
    source          TEXT NOT NULL,    -- the folder that the run was last read from
    stamp           TEXT NOT NULL,    -- changes when a file of the source does
    progress        INTEGER NOT NULL  -- rises as the run goes on
);
CREATE INDEX runs_by_standing ON runs (standing, sort_key);

CREATE TABLE curves (
    id       TEXT PRIMARY KEY,        -- a hash of identity
    model    TEXT NOT NULL,
    identity TEXT NOT NULL            -- JSON: curve.Key
);
CREATE INDEX curves_by_model ON curves (model);

-- The runs that have a point to draw on each curve. Finding the latest is one
-- step in the key, however long the history.
CREATE TABLE curve_runs (
    curve_id TEXT NOT NULL REFERENCES curves (id),
    sort_key TEXT NOT NULL,
    run_id   BIGINT NOT NULL REFERENCES runs (id),
    PRIMARY KEY (curve_id, sort_key)
);
CREATE INDEX curve_runs_by_run ON curve_runs (run_id);

CREATE TABLE points (
    run_id   BIGINT NOT NULL REFERENCES runs (id),
    name     TEXT NOT NULL,           -- unique in the run: JOB/POINT
    curve_id TEXT NOT NULL REFERENCES curves (id),
    verdict  TEXT NOT NULL,
    body     TEXT NOT NULL,           -- JSON: curve.Point
    PRIMARY KEY (run_id, name)
);
CREATE INDEX points_by_curve ON points (curve_id, run_id);
