-- Adds what the move from a fleet without a database needs.

-- This table gets its one row once Redis has been fenced and its assignments are here. Until then
-- the database must give out no id.
CREATE TABLE import_state (
    is_only_row boolean PRIMARY KEY DEFAULT true CHECK (is_only_row),
    is_importing boolean NOT NULL
);

-- Names each record that has come from Redis, by its kind, its id and its time. A Redis that goes
-- back in time therefore cannot bring back what has been removed since.
CREATE TABLE imported_records (
    name text COLLATE "C" PRIMARY KEY,
    submission_id bigint -- The id that a submission has here.
);

-- The submissions that an imported regrade has skipped, until each has been imported itself.
CREATE TABLE unimported_skips (
    regrade_id bigint REFERENCES regrades ON DELETE CASCADE,
    position bigint,
    submission_id bigint NOT NULL,
    description text NOT NULL,
    PRIMARY KEY (regrade_id, position)
);
CREATE INDEX ON unimported_skips (submission_id);

-- A regrade's runs are imported in any order, so their keys do not give their order.
ALTER TABLE runs ADD regrade_position bigint;
DROP INDEX runs_regrade_id_id_idx;
CREATE INDEX ON runs (regrade_id, regrade_position, id) WHERE regrade_id IS NOT NULL;
