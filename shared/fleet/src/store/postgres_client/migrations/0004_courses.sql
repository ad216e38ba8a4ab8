-- Adds courses, the order of turns, revoked tokens and the audit log.
--
-- A course is written like an external id, and is empty where there is none.

-- The course is a copy of what the assignment's text says. SQL cannot read that text, and a dispatcher
-- of an earlier release does not write the copy, so dispatchers renew each that is of another version.
ALTER TABLE assignments
    ADD course text COLLATE "C" NOT NULL DEFAULT '',
    ADD course_version bigint NOT NULL DEFAULT 0;
CREATE INDEX ON assignments (course);
CREATE INDEX ON assignments (id) WHERE course_version <> version;

CREATE TABLE course_templates (
    course text COLLATE "C",
    name text COLLATE "C",
    content bytea NOT NULL, -- packed
    PRIMARY KEY (name, course)
);

-- The pushed assets that each course's staff have uploaded, and so may use.
CREATE TABLE course_assets (
    source text COLLATE "C",
    course text COLLATE "C",
    PRIMARY KEY (source, course)
);

-- A course's runs are graded in the order of their rounds. A sender is a regrade or a hash of a user.
ALTER TABLE unfinished_runs
    ADD course text COLLATE "C" NOT NULL DEFAULT '',
    ADD sender text COLLATE "C" NOT NULL DEFAULT '',
    ADD round bigint NOT NULL DEFAULT 0;
CREATE INDEX ON unfinished_runs (lane, course, round, ticket);
CREATE INDEX ON unfinished_runs (lane, course, sender, round);

-- Returns the round of a new run, by the rule that Redis's turns.lua describes. With is_alone, a
-- sender's runs are stored one after another, so that no two get the same round. The table is mostly
-- empty, so a plan that is made without these settings would read all of a backlog.
CREATE FUNCTION next_round(of_lane text, of_course text, of_sender text, is_alone boolean)
RETURNS bigint LANGUAGE plpgsql SET enable_seqscan = off SET enable_bitmapscan = off AS $$
BEGIN
    IF is_alone THEN
        PERFORM pg_advisory_xact_lock('unfinished_runs'::regclass::oid::integer, hashtext(of_sender));
    END IF;
    RETURN greatest(
        1,
        (SELECT round + 1 FROM unfinished_runs
         WHERE lane = of_lane AND course = of_course ORDER BY round LIMIT 1),
        (SELECT round + 2 FROM unfinished_runs
         WHERE lane = of_lane AND course = of_course AND sender = of_sender ORDER BY round DESC LIMIT 1)
    );
END $$;

-- Lists the courses that have unfinished runs in a lane, with one look at the index for each.
CREATE FUNCTION waiting_courses(of_lane text) RETURNS SETOF text LANGUAGE sql STABLE ROWS 10 AS $$
    WITH RECURSIVE found (course) AS (
        SELECT min(course) FROM unfinished_runs WHERE lane = of_lane
        UNION ALL
        SELECT (SELECT min(course) FROM unfinished_runs u WHERE lane = of_lane AND u.course > found.course)
        FROM found WHERE found.course IS NOT NULL
    )
    SELECT course FROM found WHERE course IS NOT NULL
$$;

-- A user's tokens that were issued before issued_before are refused. With a course, that holds only
-- for student tokens that name it. The user is a hash, because a revocation outlasts an erasure.
CREATE TABLE revocations (
    user_hash text COLLATE "C",
    course text COLLATE "C",
    issued_before bigint NOT NULL, -- A Unix time in seconds.
    PRIMARY KEY (user_hash, course)
);

CREATE TABLE audit_log (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    courses text[] COLLATE "C" NOT NULL,
    -- The user whom the change concerns. Erasing that user clears it.
    external_user_id text COLLATE "C",
    entry text NOT NULL -- The JSON of an AuditEntry. Its id and that user are in the columns above.
);
CREATE INDEX ON audit_log USING gin (courses);
CREATE INDEX ON audit_log (external_user_id) WHERE external_user_id IS NOT NULL;
