package storagetest

import (
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storagetest/internal/rule"
)

const allowedDespiteRefusal = "an allowed record is written before the transaction, or outside it"

var fenceRules = []rule.Rule[*historyFixture]{
	fenceRule("credential_version", "the credential has a newer version", func(a *storage.Authority) { a.Credential.Version++ }),
	fenceRule("credential_inactive", "the credential is inactive", func(a *storage.Authority) { a.Credential.Active = false }),
	fenceRule("credential_subject", "the credential is another subject's", func(a *storage.Authority) { a.CredentialSubject.ID += "x" }),
	fenceRule("credential_not_yet_valid", "the credential is not valid yet", func(a *storage.Authority) { a.NotBefore = hoursAhead(1) }),
	fenceRule("credential_expired", "the credential has expired", func(a *storage.Authority) { a.ExpiresAt = hoursAhead(-1) }),
	fenceRule("identity_inactive", "the identity is inactive", func(a *storage.Authority) { a.IdentityActive = false }),
	fenceRule("project_version", "the project has a newer version", func(a *storage.Authority) { a.Project.Version++ }),
	fenceRule("project_inactive", "the project is inactive", func(a *storage.Authority) { a.Project.Active = false }),
	fenceRule("binding_version", "the role binding has a newer version", func(a *storage.Authority) { a.Binding.Version++ }),
	fenceRule("binding_inactive", "the role binding is inactive", func(a *storage.Authority) { a.Binding.Active = false }),
	{
		Name:  "fence/missing_credential",
		Says:  "a fence does not hold if its credential does not exist",
		Cause: "a missing record is returned as an error, or passed over",
		Check: func(f *historyFixture) {
			f.admitAt(1)
			f.fence.CredentialID += "x"
			f.expectRefusal()
			f.expectLog(allowedDespiteRefusal)
		},
	}, {
		Name:  "fence/revocation",
		Says:  "no call that starts after a revocation has returned gets a row",
		Cause: "authority is cached, read from a replica, or read once for several calls",
		Check: checkRevocation,
	},
}

func fenceRule(name, moved string, move func(*storage.Authority)) rule.Rule[*historyFixture] {
	return rule.Rule[*historyFixture]{
		Name:  "fence/" + name,
		Says:  "once " + moved + ", a call gets ErrFenceChanged, no row and no audit record",
		Cause: "that part of the authority is not read inside the transaction, or not given to Fence.Check",
		Check: func(f *historyFixture) {
			f.admitAt(1)
			before := f.query(3, nil)
			f.expect(before)
			f.change(move)
			f.expectRefusal()
			f.expectLog(allowedDespiteRefusal, before.Audit)
		},
	}
}

func (f *historyFixture) expectRefusal() {
	var page historyPage
	expectError(f.Store.ListHistory(f.ctx, f.query(3, nil), &page), storage.ErrFenceChanged, "ListHistory")
	if len(page.rows) > 0 {
		rule.FailBecause("the rows are read before the fence is checked", rule.Line("got", "%s", showLines(page.rows)))
	}
}

func checkRevocation(f *historyFixture) {
	const readers = 6
	f.admitAt(1, 2, 3)
	var revoked atomic.Bool
	served := make([][]storage.Audit, readers)
	busy := make(chan struct{}, readers)
	steps := []func(){func() {
		defer revoked.Store(true)
		for range readers {
			<-busy
		}
		f.change(func(a *storage.Authority) { a.Binding = storage.Versioned{Version: a.Binding.Version + 1} })
	}}
	for i := range readers {
		steps = append(steps, func() {
			for n := 0; !revoked.Load(); n++ {
				q := f.query(3, nil)
				if n == 0 {
					busy <- struct{}{}
				}
				if err := f.Store.ListHistory(f.ctx, q, new(historyPage)); err == nil {
					served[i] = append(served[i], q.Audit)
				} else if !errors.Is(err, storage.ErrFenceChanged) {
					rule.FailBecause("the store fails when calls and writes overlap", rule.Line("error", "%v", err))
				}
				// Leaves a harness that polls for a lock the time to get it.
				time.Sleep(time.Millisecond)
			}
			f.expectRefusal()
		})
	}
	rule.Together(steps...)
	f.expectLog("a record is lost or kept wrongly when calls overlap", slices.Concat(served...)...)
}
