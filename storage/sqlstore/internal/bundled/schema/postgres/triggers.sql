-- Triggers keep a run's labels and note how its counts change. So a write is one statement,
-- and sees the row that it replaces even if another transaction has just written that. They
-- touch no row that belongs to another run, and so make nobody wait.
--
-- Each function looks for the tables in the schema of its trigger, whatever that is called by
-- now. Its SET clause restores search_path when it returns.

CREATE OR REPLACE FUNCTION listruns_runs_inserted() RETURNS trigger
LANGUAGE plpgsql SET search_path = pg_catalog AS $$
DECLARE
	path text := set_config('search_path', quote_ident(TG_TABLE_SCHEMA) || ', pg_temp', true);
BEGIN
	IF strpos(current_query(), '/* listruns writes runs */') > 0 THEN
		WITH labelled AS (
			INSERT INTO listruns_labels
			SELECT tenant, unnest(string_to_array(btrim(labels), ' ')), created_at, sort_key, status FROM added
		)
		INSERT INTO listruns_changes
		SELECT tenant, created_at, workflow_id, status, error, 1, workflow_name, labels, finished_at FROM added;
	ELSIF EXISTS (SELECT FROM added) THEN
		-- A restore brings labels and counts of its own, or does not. The seal is broken, so
		-- that they are checked.
		DELETE FROM listruns_counts WHERE tenant = '';
		INSERT INTO listruns_counts VALUES ('', (random() * 1e18)::bigint, '', '');
	END IF;
	RETURN NULL;
END $$;

CREATE TRIGGER listruns_runs_inserted AFTER INSERT ON listruns_runs
REFERENCING NEW TABLE AS added FOR EACH STATEMENT EXECUTE FUNCTION listruns_runs_inserted();

-- Labels are looked up one by one, where a join would be free to read them all. The other
-- settings are for plans that are kept from when the tables were small.
CREATE OR REPLACE FUNCTION listruns_runs_deleted() RETURNS trigger
LANGUAGE plpgsql SET search_path = pg_catalog SET enable_seqscan = off SET jit = off AS $$
DECLARE
	path text := set_config('search_path', quote_ident(TG_TABLE_SCHEMA) || ', pg_temp', true);
BEGIN
	DELETE FROM listruns_labels WHERE ctid = ANY (ARRAY(
		SELECT (SELECT ctid FROM listruns_labels
			WHERE (run_tenant, label, run_created_at, run_id) = (r.tenant, k, r.created_at, r.sort_key))
		FROM gone AS r, unnest(string_to_array(btrim(r.labels), ' ')) AS k));
	INSERT INTO listruns_changes
	SELECT tenant, created_at, workflow_id, status, error, -1, workflow_name, labels, finished_at FROM gone;
	RETURN NULL;
END $$;

-- A role that may delete runs but not read them may not read their labels either, which deleting
-- those takes. Only where there is such a role, a second function does that with the rights of
-- the table's owner. It trusts no search_path, and serves no table of a lesser role.
DO $do$
DECLARE
	runs regclass := 'listruns_runs';
	may_read text := format('has_table_privilege(%L::regclass::oid, ''SELECT'')', 'listruns_labels');
	definition text := 'CREATE TRIGGER %1$s AFTER DELETE ON listruns_runs REFERENCING OLD TABLE AS gone
		FOR EACH STATEMENT %2$s EXECUTE FUNCTION %1$s()';
BEGIN
	IF NOT EXISTS (
		SELECT FROM pg_catalog.pg_class, aclexplode(relacl)
		WHERE oid = runs AND privilege_type = 'DELETE' AND grantee <> 0 AND NOT has_table_privilege(grantee, runs, 'SELECT')
	) THEN
		EXECUTE format(definition, 'listruns_runs_deleted', '');
		RETURN;
	END IF;

	CREATE OR REPLACE FUNCTION listruns_runs_pruned() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER
	SET search_path = pg_catalog, pg_temp SET enable_seqscan = off SET jit = off AS $$
	BEGIN
		IF NOT pg_has_role((SELECT relowner FROM pg_class WHERE oid = TG_RELID), (SELECT oid FROM pg_roles WHERE rolname = current_user), 'USAGE') THEN
			RAISE 'listruns_runs_pruned() must belong to the owner of its table';
		END IF;
		EXECUTE format($sql$
			DELETE FROM %1$I.listruns_labels WHERE ctid = ANY (ARRAY(
				SELECT (SELECT ctid FROM %1$I.listruns_labels
					WHERE (run_tenant, label, run_created_at, run_id) = (r.tenant, k, r.created_at, r.sort_key))
				FROM gone AS r, unnest(string_to_array(btrim(r.labels), ' ')) AS k))$sql$, TG_TABLE_SCHEMA);
		EXECUTE format('INSERT INTO %I.listruns_changes SELECT tenant, created_at, workflow_id, status, error, -1, workflow_name, labels, finished_at FROM gone',
			TG_TABLE_SCHEMA);
		RETURN NULL;
	END $$;
	REVOKE EXECUTE ON FUNCTION listruns_runs_pruned() FROM PUBLIC;
	EXECUTE format('ALTER FUNCTION listruns_runs_pruned() OWNER TO %s', (SELECT relowner::regrole FROM pg_catalog.pg_class WHERE oid = runs));
	EXECUTE format(definition, 'listruns_runs_deleted', 'WHEN (' || may_read || ')');
	EXECUTE format(definition, 'listruns_runs_pruned', 'WHEN (NOT ' || may_read || ')');
END $do$;

-- Under row security, a label can be seen, and so deleted, only while its run is there.
CREATE OR REPLACE FUNCTION listruns_runs_deleting() RETURNS trigger
LANGUAGE plpgsql SET search_path = pg_catalog SET enable_seqscan = off SET jit = off AS $$
DECLARE
	path text := set_config('search_path', quote_ident(TG_TABLE_SCHEMA) || ', pg_temp', true);
	k text;
BEGIN
	FOREACH k IN ARRAY string_to_array(btrim(OLD.labels), ' ') LOOP
		DELETE FROM listruns_labels
		WHERE (run_tenant, label, run_created_at, run_id) = (OLD.tenant, k, OLD.created_at, OLD.sort_key);
	END LOOP;
	RETURN OLD;
END $$;

DO $$ BEGIN
	IF (SELECT relrowsecurity FROM pg_catalog.pg_class WHERE oid = 'listruns_runs'::regclass) THEN
		CREATE TRIGGER listruns_runs_deleting BEFORE DELETE ON listruns_runs
		FOR EACH ROW WHEN (row_security_active(OLD.tableoid)) EXECUTE FUNCTION listruns_runs_deleting();
	END IF;
END $$;

CREATE OR REPLACE FUNCTION listruns_runs_updated() RETURNS trigger
LANGUAGE plpgsql SET search_path = pg_catalog SET enable_seqscan = off SET jit = off AS $$
DECLARE
	path text := set_config('search_path', quote_ident(TG_TABLE_SCHEMA) || ', pg_temp', true);
	moved boolean := (OLD.tenant, OLD.sort_key, OLD.created_at) <> (NEW.tenant, NEW.sort_key, NEW.created_at);
BEGIN
	IF moved OR OLD.labels <> NEW.labels THEN
		DELETE FROM listruns_labels WHERE ctid = ANY (ARRAY(
			SELECT (SELECT ctid FROM listruns_labels
				WHERE (run_tenant, label, run_created_at, run_id) = (OLD.tenant, k, OLD.created_at, OLD.sort_key))
			FROM unnest(string_to_array(btrim(OLD.labels), ' ')) AS k
			WHERE moved OR strpos(NEW.labels, ' ' || k || ' ') = 0));
	END IF;
	IF moved OR (OLD.labels, OLD.status) <> (NEW.labels, NEW.status) THEN
		INSERT INTO listruns_labels AS old_row
		SELECT NEW.tenant, unnest(string_to_array(btrim(NEW.labels), ' ')), NEW.created_at, NEW.sort_key, NEW.status
		ON CONFLICT (run_tenant, label, run_created_at, run_id) DO UPDATE SET run_status = excluded.run_status
		WHERE old_row.run_status <> excluded.run_status;
	END IF;
	IF moved OR (OLD.workflow_id, OLD.status, OLD.error, OLD.workflow_name, OLD.labels, OLD.finished_at IS NULL)
		<> (NEW.workflow_id, NEW.status, NEW.error, NEW.workflow_name, NEW.labels, NEW.finished_at IS NULL)
	THEN
		INSERT INTO listruns_changes VALUES
			(OLD.tenant, OLD.created_at, OLD.workflow_id, OLD.status, OLD.error, -1, OLD.workflow_name, OLD.labels, OLD.finished_at),
			(NEW.tenant, NEW.created_at, NEW.workflow_id, NEW.status, NEW.error, 1, NEW.workflow_name, NEW.labels, NEW.finished_at);
	END IF;
	RETURN NULL;
END $$;

CREATE TRIGGER listruns_runs_updated AFTER UPDATE ON listruns_runs
FOR EACH ROW EXECUTE FUNCTION listruns_runs_updated();

CREATE OR REPLACE FUNCTION listruns_runs_emptied() RETURNS trigger
LANGUAGE plpgsql SET search_path = pg_catalog AS $$
DECLARE
	path text := set_config('search_path', quote_ident(TG_TABLE_SCHEMA) || ', pg_temp', true);
	side text;
BEGIN
	-- Row security does not hold TRUNCATE back, as it would DELETE.
	FOREACH side IN ARRAY ARRAY['listruns_labels', 'listruns_counts', 'listruns_changes'] LOOP
		BEGIN
			EXECUTE 'TRUNCATE ' || side;
		EXCEPTION WHEN object_in_use THEN
			NULL; -- the statement that fired the trigger has emptied it, and still holds it
		END;
	END LOOP;
	RETURN NULL;
END $$;

CREATE TRIGGER listruns_runs_emptied AFTER TRUNCATE ON listruns_runs
EXECUTE FUNCTION listruns_runs_emptied();

-- The changes have no key, so a restore can add them a second time while the other tables
-- refuse their rows.
CREATE OR REPLACE FUNCTION listruns_changes_restored() RETURNS trigger
LANGUAGE plpgsql SET search_path = pg_catalog AS $$
DECLARE
	path text := set_config('search_path', quote_ident(TG_TABLE_SCHEMA) || ', pg_temp', true);
BEGIN
	DELETE FROM listruns_counts WHERE tenant = '';
	INSERT INTO listruns_counts VALUES ('', (random() * 1e18)::bigint, '', '');
	RETURN NULL;
END $$;

CREATE OR REPLACE TRIGGER listruns_changes_restored AFTER INSERT ON listruns_changes
FOR EACH STATEMENT WHEN (pg_trigger_depth() = 0) EXECUTE FUNCTION listruns_changes_restored();
