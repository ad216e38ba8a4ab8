-- Fills an empty record with copies of the real submissions in the schema "{real}".
--
-- Two courses of 1,000 students run side by side, each with one assignment open. Every student
-- submits five times to each assignment, and after ten assignments new students come. One
-- submission in 47 has failed, and each tenth assignment was regraded.

-- The copies are consistent as they are made, and checking each foreign key would take minutes.
SET session_replication_role = replica;
SET work_mem = '256MB';

CREATE TEMPORARY TABLE originals AS
SELECT row_number() OVER (ORDER BY s.id) - 1 AS number, s.info::jsonb, s.body, r.id AS run_id,
       r.digest, r.lane, r.details, r.assignment_hash, r.score
FROM "{real}".submissions s JOIN "{real}".runs r ON r.request_id = s.current_run;
ANALYZE originals;

CREATE TEMPORARY TABLE copies AS
SELECT n + 1 AS id, n % (SELECT count(*) FROM originals) AS number, md5(n::text)::uuid::text AS request_id,
       'task-' || n / 10000 * 2 + n % 2 AS assignment,
       'user-' || (n / 100000 * 2 + n % 2) * 1000 + n / 2 * 7919 % 1000 AS student,
       CASE WHEN n % 47 = 46 THEN 'failed' ELSE 'completed' END AS status,
       now() - ({stored} - n) * interval '10 ms' AS at
FROM generate_series(0::bigint, {stored} - 1) n;
ANALYZE copies;

-- These files cannot be unpacked, so a list or an export that reads them fails.
INSERT INTO blobs (hash, content) VALUES ('unreadable', '\x00');

INSERT INTO submissions (id, external_assignment_id, external_user_id, submitted_at, current_run,
                         status, info, body, files_hash)
SELECT id, assignment, student, at, request_id, status,
       info || jsonb_build_object('external_assignment_id', assignment,
                                  'external_user_id', student, 'username', student),
       body, 'unreadable'
FROM copies JOIN originals USING (number) ORDER BY id;

INSERT INTO runs (id, request_id, submission_id, digest, lane, details, assignment_hash,
                  config_version, webhooks, accepted_at, attempt, status, fault, score, graded_at,
                  result_position)
OVERRIDING SYSTEM VALUE
SELECT id, request_id, id, digest, lane, details, (SELECT min(hash) FROM assignment_versions),
       1, '{}', at, 1, status, CASE status WHEN 'failed' THEN 'student' END, score, at,
       (extract(epoch FROM at) * 1000)::bigint << 20
FROM copies JOIN originals USING (number) ORDER BY id;

-- Only the results that the benchmark reads are whole, because a million would take many gigabytes.
INSERT INTO results (run_id, missed, outcome, trail)
SELECT id, missed, outcome, trail
FROM copies JOIN originals USING (number) JOIN "{real}".results USING (run_id)
WHERE assignment = 'task-0' OR student = 'user-0' OR id <= 200;
INSERT INTO results (run_id, outcome) SELECT id, '' FROM copies ON CONFLICT DO NOTHING;

INSERT INTO regrades (id, external_assignment_id, config_version, attempts, is_sealed, created_at)
SELECT n + 1, 'task-' || n * 10, 1, '"latest"', true, now()
FROM generate_series(0, ({stored} - 1) / 50000) n;

INSERT INTO runs (id, request_id, submission_id, regrade_id, digest, lane, details, assignment_hash,
                  config_version, webhooks, accepted_at, attempt, status, fault, score, graded_at)
OVERRIDING SYSTEM VALUE
SELECT {stored} + id, md5(request_id)::uuid::text, id, id / 50000 + 1, digest, 'bulk', details,
       assignment_hash, 1, '{}', now(), 1, status, fault, score, now()
FROM runs WHERE id % 50000 BETWEEN 8001 AND 10000 AND id % 2 = 1;
