package server

// Standby copies p and starts the copy, which streams from p.
func (p *Postgres) Standby(settings ...string) (*Postgres, error) {
	return startCluster(settings, "pg_basebackup", "-D", "data", "-d", p.DSN(), "--write-recovery-conf", "--checkpoint=fast", "--no-sync")
}

// Promote makes a standby the primary.
func (p *Postgres) Promote() error {
	if err := p.Run("pg_ctl", "promote", "-D", "data", "--wait"); err != nil {
		return err
	}
	// Until a checkpoint, the control file that pg_rewind reads has the old timeline.
	return ExecPostgres(p.DSN(), "CHECKPOINT")
}

// Rejoin rewinds a stopped former primary and starts it as a standby of primary.
func (p *Postgres) Rejoin(primary *Postgres, settings ...string) error {
	if err := p.Run("pg_rewind", "-D", "data", "--source-server", primary.DSN(), "--write-recovery-conf", "--no-sync"); err != nil {
		return err
	}
	return p.Start(settings...)
}
