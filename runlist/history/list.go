package history

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/listruns/listruns/internal/paging"
	"github.com/listruns/listruns/internal/uuid"
	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/tenant"
)

// List returns one page to a caller that the host has authenticated. It
// authorizes, fences and audits exactly as the handler does. Its error is an
// [*Error].
func (e *Engine) List(ctx context.Context, caller Caller, req Request) (Page, error) {
	c := call{Engine: e, caller: caller, req: req, event: newEvent()}
	page, failure := c.list(ctx)
	e.observe(ctx, &c.event, failure)
	if failure != nil {
		return Page{}, failure
	}
	return page, nil
}

// A call is one request on its way through the engine.
type call struct {
	*Engine
	caller Caller
	req    Request
	fence  storage.Fence
	audit  storage.Audit
	event  runlist.Event
}

func (c *call) list(ctx context.Context) (Page, *Error) {
	if err := c.req.Target.Validate(); err != nil {
		return Page{}, invalidPath.because(err)
	}
	if err := c.req.validateIDs(); err != nil {
		return Page{}, invalidQuery.because(err)
	}
	if c.req.RequestID == "" {
		c.req.RequestID = uuid.New()
	}
	invalid := c.req.validatePaging()
	if failure := c.authorize(ctx, invalid == nil); failure != nil {
		return Page{}, failure
	}
	if invalid != nil {
		return Page{}, invalidQuery.because(invalid)
	}
	return c.read(ctx)
}

// authorize sets the fence and the audit record, or records a denial. The
// request's limit and cursor are recorded only if they are valid.
func (c *call) authorize(ctx context.Context, pagingValid bool) *Error {
	if err := c.caller.validate(); err != nil {
		return authenticationUnavailable.because(err)
	}
	c.audit = storage.Audit{
		RequestID: c.req.RequestID, OperationID: Operation, Target: c.req.Target, Subject: c.caller.Subject,
		AuthenticationID: c.caller.CredentialID + ":" + strconv.FormatInt(c.caller.CredentialVersion, 10),
	}
	if pagingValid {
		c.audit.Limit = cmp.Or(c.req.Limit, defaultLimit)
		if c.req.After != nil {
			c.audit.After = *c.req.After
		}
	}
	project := c.req.Target.ProjectID
	var grant Grant
	err := c.inTurn(ctx, func(ctx context.Context) (err error) {
		grant, err = c.config.Authorize(ctx, c.caller, project)
		if err != nil {
			return err
		}
		return grant.validate()
	})
	if errors.Is(err, runlist.ErrForbidden) {
		return c.deny(ctx, forbidden.because(err))
	} else if err != nil {
		return authorizationUnavailable.because(err)
	}
	c.event.Tenant = tenant.ID(project)
	c.fence = storage.Fence{
		Subject: c.caller.Subject, CredentialID: c.caller.CredentialID, CredentialVersion: c.caller.CredentialVersion,
		ProjectID: project, ProjectVersion: grant.ProjectVersion, BindingVersion: grant.BindingVersion,
	}
	c.audit.Fence = &storage.AuditFence{ProjectVersion: grant.ProjectVersion, BindingVersion: grant.BindingVersion}
	c.audit.Reasons = grant.Reasons
	if len(grant.Reasons) == 0 {
		c.audit.Reasons = []string{"role_grant"}
	}
	return nil
}

// read asks the store for the page of a valid, authorized request.
func (c *call) read(ctx context.Context) (Page, *Error) {
	q := storage.HistoryQuery{
		Target: c.req.Target, After: c.req.After, Limit: c.audit.Limit + 1,
		Fence: c.fence, Audit: c.record(storage.Allowed, c.req.EventID),
	}
	r := newReceiver(&q)
	err := c.inTurn(ctx, func(ctx context.Context) error { return c.store.ListHistory(ctx, q, r) })
	switch {
	case r.breach != nil:
		return Page{}, listUnavailable.because(r.breach)
	case errors.Is(err, storage.ErrFenceChanged):
		return Page{}, c.deny(ctx, fenceChanged.because(err))
	case err != nil:
		return Page{}, listUnavailable.because(err)
	}
	page := r.page()
	c.event.Rows = len(page.Runs)
	return page, nil
}

// deny records a refusal and returns it, or returns why it could not.
func (c *call) deny(ctx context.Context, refusal *Error) *Error {
	a := c.record(storage.Denied, c.req.DenialEventID)
	a.Reasons = []string{refusal.Code}
	// Hanging up must not keep a caller out of the log.
	err := c.inTurn(context.WithoutCancel(ctx), func(ctx context.Context) error {
		return c.store.RecordDenial(ctx, a)
	})
	if err != nil {
		return auditUnavailable.because(fmt.Errorf("record the refusal %s: %w", refusal.Code, err))
	}
	return refusal
}

func (c *call) record(outcome storage.Outcome, eventID string) storage.Audit {
	if eventID == "" {
		eventID = uuid.New()
	}
	a := c.audit
	a.EventID, a.Outcome, a.OccurredAtMs = eventID, outcome, time.Now().UnixMilli()
	return a
}

// inTurn goes by the subject, since anyone can name a project.
func (c *call) inTurn(ctx context.Context, call func(context.Context) error) error {
	return paging.CallInTurn(ctx, c.calls, c.caller.Subject.ID, c.config.Timeout, call)
}
