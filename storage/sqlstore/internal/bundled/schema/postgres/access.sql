-- Lets each role do with the labels and the counts what it may do with the runs, and see no
-- more in them.
DO $$
DECLARE
	runs regclass := 'listruns_runs';
	sides regclass[] := ARRAY['listruns_labels', 'listruns_counts', 'listruns_changes'];
	side regclass;
	entry record;
	visible text;
BEGIN
	FOREACH side IN ARRAY sides LOOP
		FOR entry IN
			SELECT CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END AS who,
				CASE WHEN privilege_type IN ('SELECT', 'TRUNCATE') THEN privilege_type ELSE 'INSERT, UPDATE, DELETE' END AS what
			FROM pg_catalog.pg_class, aclexplode(coalesce(relacl, acldefault('r', relowner)))
			WHERE oid = runs AND privilege_type IN ('SELECT', 'INSERT', 'UPDATE', 'DELETE', 'TRUNCATE')
				AND (side::text = ANY (string_to_array(current_setting('listruns.new_tables'), ' ')))
		LOOP
			EXECUTE format('GRANT %s ON %s TO %s', entry.what, side, entry.who);
		END LOOP;

		-- Default privileges give such rights, and so did version 3 to a role that could only write.
		FOR entry IN
			SELECT CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END AS who
			FROM pg_catalog.pg_class, aclexplode(relacl)
			WHERE oid = side AND privilege_type = 'SELECT' AND grantee <> relowner
				AND NOT has_table_privilege(CASE grantee WHEN 0 THEN 'public' ELSE pg_get_userbyid(grantee) END, runs, 'SELECT')
		LOOP
			EXECUTE format('REVOKE SELECT ON %s FROM %s CASCADE', side, entry.who);
		END LOOP;

		-- A table that has row security already has ours, or the host's own policies.
		CONTINUE WHEN NOT (SELECT relrowsecurity FROM pg_catalog.pg_class WHERE oid = runs)
			OR (SELECT relrowsecurity FROM pg_catalog.pg_class WHERE oid = side);

		-- Each policy asks the runs, and so follows their policies as these change.
		IF side = 'listruns_labels'::regclass THEN
			visible := $sql$ (SELECT true FROM listruns_runs
				WHERE tenant = run_tenant AND id = substr(run_id, strpos(run_id, ' ') + 1)) $sql$;
		ELSE
			-- Counts are sums over a tenant, so they are for a role that sees all its runs or none:
			-- one whose policies look at no other column. Any other counts the runs that it sees.
			visible := format($sql$ tenant = '' OR NOT EXISTS (
				SELECT FROM pg_catalog.pg_policy AS p
				WHERE polrelid = 'listruns_runs'::regclass AND polcmd IN ('r', '*')
					AND EXISTS (SELECT FROM unnest(polroles) AS role WHERE CASE role WHEN 0 THEN true ELSE pg_has_role(role, 'USAGE') END)
					AND (strpos(polqual::text, ':varattno 0 ') > 0 OR EXISTS (
						SELECT FROM pg_catalog.pg_depend
						JOIN pg_catalog.pg_attribute ON (attrelid, attnum) = (refobjid, refobjsubid)
						WHERE classid = 'pg_catalog.pg_policy'::regclass AND objid = p.oid
							AND refobjid = polrelid AND attname <> 'tenant'))
			) AND (SELECT true FROM listruns_runs AS r WHERE r.tenant = %s.tenant ORDER BY r.id LIMIT 1) $sql$, side);
		END IF;
		EXECUTE format('DROP POLICY IF EXISTS listruns_follows_runs ON %s', side);
		EXECUTE format('CREATE POLICY listruns_follows_runs ON %s USING (NOT row_security_active(%L::regclass::oid) OR %s) %s',
			side, runs, visible,
			-- The change for a deleted run is noted when that may have been its tenant's last.
			CASE side WHEN 'listruns_changes'::regclass THEN 'WITH CHECK (true)' ELSE '' END);
		EXECUTE format('ALTER TABLE %s ENABLE ROW LEVEL SECURITY', side);
		IF (SELECT relforcerowsecurity FROM pg_catalog.pg_class WHERE oid = runs) THEN
			EXECUTE format('ALTER TABLE %s FORCE ROW LEVEL SECURITY', side);
		END IF;
	END LOOP;
END $$;
