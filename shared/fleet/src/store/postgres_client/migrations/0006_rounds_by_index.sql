-- A function compares its text arguments in the collation that it is called with, which for a course
-- is "C". The indexes have `lane` in the default one, so that is named, or each call would read the
-- whole backlog. Only the sender's index has the last query's order, so no other can be chosen for it.
CREATE OR REPLACE FUNCTION next_round(of_lane text, of_course text, of_sender text, is_alone boolean)
RETURNS bigint LANGUAGE plpgsql SET enable_seqscan = off SET enable_bitmapscan = off SET enable_sort = off AS $$
BEGIN
    IF is_alone THEN
        PERFORM pg_advisory_xact_lock('unfinished_runs'::regclass::oid::integer, hashtext(of_sender));
    END IF;
    RETURN greatest(
        1,
        (SELECT round + 1 FROM unfinished_runs
         WHERE lane = of_lane COLLATE "default" AND course = of_course ORDER BY round LIMIT 1),
        (SELECT round + 2 FROM unfinished_runs
         WHERE lane = of_lane COLLATE "default" AND course = of_course
           AND sender BETWEEN of_sender AND of_sender ORDER BY sender DESC, round DESC LIMIT 1)
    );
END $$;
