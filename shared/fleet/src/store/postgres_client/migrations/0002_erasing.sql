-- Adds what erasing and retention need.

-- Each erased run leaves a tombstone, so that nothing brings it back. None says whose it was.
CREATE TABLE tombstones (
    -- Erasures take turns, so a tombstone is never committed before one with a lower number.
    number bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    submission_id bigint NOT NULL,
    -- A hash of the run's request id and digest, by which its message is known.
    message_hash text COLLATE "C" NOT NULL,
    -- The time of the erasure, if the run was unfinished then.
    stopped_at timestamptz
);
CREATE INDEX ON tombstones (submission_id);
CREATE INDEX ON tombstones USING hash (message_hash);
CREATE INDEX ON tombstones (stopped_at) WHERE stopped_at IS NOT NULL;

-- Retention clears each of these in its time. A run then leaves that index, so a pass reads only
-- the runs that are due.
ALTER TABLE runs
    ADD holds_files boolean NOT NULL DEFAULT true,
    ADD holds_trail boolean NOT NULL DEFAULT true;
CREATE INDEX ON runs (graded_at) WHERE graded_at IS NOT NULL AND holds_files;
CREATE INDEX ON runs (graded_at) WHERE graded_at IS NOT NULL AND holds_trail;
CREATE INDEX ON runs (graded_at, id) WHERE graded_at IS NOT NULL;
