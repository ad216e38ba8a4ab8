-- Adds what grades are computed from, apart from results. A grade itself is never stored.

-- The time at which staff released the results of hidden tests.
ALTER TABLE assignments ADD released_at timestamptz;

-- The JSON of an LmsRecord, so that grades need not read the body, which may be large. It is null in
-- what earlier releases have stored.
ALTER TABLE submissions ADD lms text;

CREATE TABLE rosters (
    course text COLLATE "C",
    external_user_id text COLLATE "C",
    team text COLLATE "C",
    entry text NOT NULL, -- The JSON of a Student.
    PRIMARY KEY (course, external_user_id)
);

CREATE TABLE extensions (
    external_assignment_id text COLLATE "C",
    external_user_id text COLLATE "C",
    entry text NOT NULL, -- The JSON of an Extension.
    made_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (external_assignment_id, external_user_id)
);

-- This is a history. A user's newest row holds, and may be a removal.
CREATE TABLE adjustments (
    external_assignment_id text COLLATE "C" NOT NULL,
    external_user_id text COLLATE "C" NOT NULL,
    entry text NOT NULL, -- The JSON of an Adjustment.
    made_at timestamptz NOT NULL DEFAULT now(),
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY
);
CREATE INDEX ON adjustments (external_assignment_id, external_user_id, id);

CREATE TABLE manual_scores (
    submission_id bigint REFERENCES submissions ON DELETE CASCADE,
    item text COLLATE "C",
    entry text NOT NULL, -- The JSON of a ManualScore.
    PRIMARY KEY (submission_id, item)
);
