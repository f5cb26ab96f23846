-- Migrations, like the queries, use only SQL that SQLite and PostgreSQL share.
-- Users' text stands only inside JSON, which every encoding and collation holds.

-- +goose Up

-- Its one row is changed first in every write, so that writers take turns.
CREATE TABLE writes (count BIGINT NOT NULL);
INSERT INTO writes VALUES (0);

CREATE TABLE runs (
    id         BIGINT PRIMARY KEY,
    sort_key   TEXT NOT NULL,   -- digits that order runs by start and id, from YYYYMMDD on
    shelf      INTEGER NOT NULL, -- 1 official, 0 unofficial or staged, -1 withdrawn
    body       TEXT NOT NULL,   -- JSON, as are all the columns below
    job_counts TEXT NOT NULL,
    changelog  TEXT NOT NULL,
    jobs       TEXT NOT NULL
);
CREATE INDEX runs_by_time ON runs (sort_key);
CREATE INDEX runs_by_shelf ON runs (shelf, sort_key);

CREATE TABLE curves (
    id       BIGINT PRIMARY KEY, -- a hash of identity
    model    BIGINT NOT NULL,    -- a hash of the model's key
    identity TEXT NOT NULL       -- JSON
);
CREATE INDEX curves_by_model ON curves (model);

-- The runs that have a point to draw on each curve. Finding the latest, or the
-- day before, is one step in an index, however long the history.
CREATE TABLE curve_runs (
    curve_id BIGINT NOT NULL REFERENCES curves (id),
    shelf    INTEGER NOT NULL,
    sort_key TEXT NOT NULL,
    run_id   BIGINT NOT NULL REFERENCES runs (id),
    chart    BIGINT NOT NULL,    -- a hash of the model and the workload
    PRIMARY KEY (curve_id, shelf, sort_key)
);
CREATE INDEX curve_runs_by_run ON curve_runs (run_id);
CREATE INDEX curve_runs_by_chart ON curve_runs (chart, shelf, sort_key);

CREATE TABLE points (
    run_id   BIGINT NOT NULL REFERENCES runs (id),
    id       BIGINT NOT NULL,    -- a hash of the run and the point's name
    curve_id BIGINT NOT NULL REFERENCES curves (id),
    verdict  TEXT NOT NULL,
    claim    TEXT NOT NULL,      -- JSON: what decides between two rows of one name
    body     TEXT NOT NULL,      -- JSON
    PRIMARY KEY (run_id, id)
);
CREATE INDEX points_by_curve ON points (run_id, curve_id, verdict);

CREATE TABLE evals (
    id     BIGINT PRIMARY KEY,
    run_id BIGINT NOT NULL REFERENCES runs (id),
    model  BIGINT NOT NULL,
    claim  TEXT NOT NULL,
    body   TEXT NOT NULL
);
CREATE INDEX evals_by_run ON evals (run_id);
CREATE INDEX evals_by_model ON evals (model);

-- Logs, requests, power and samples.
CREATE TABLE files (
    run_id BIGINT NOT NULL REFERENCES runs (id),
    id     BIGINT NOT NULL,
    stamp  TEXT NOT NULL,
    size   BIGINT NOT NULL,      -- of data
    data   BYTEA NOT NULL,       -- Zstandard
    PRIMARY KEY (run_id, id)
);

-- Counts of jobs that name no run.
CREATE TABLE job_counts (
    id   BIGINT PRIMARY KEY,
    body TEXT NOT NULL
);
