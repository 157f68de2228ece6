package ui

import (
	"cmp"
	"errors"
	"mime"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/internal/cause"
	"github.com/listruns/listruns/internal/display"
	"github.com/listruns/listruns/internal/record"
	"github.com/listruns/listruns/internal/runfile"
	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/storage"
)

var errNoRun = errors.New("no such run")

// A runScreen shows one run.
type runScreen struct {
	frame
	runHeading
	Times    []namedTime
	Facts    []fact
	Labels   []labelLink
	Damaged  bool
	Omitted  string
	Error    *failure
	List     string        // the address of the list that the viewer came from
	Sections []shownMember // the host's, and the steps
	Members  []shownMember
	Related  []related
	Zone     zoneNote
}

// A failure is a run's error.
type failure struct {
	Earlier  bool // the run has gone on since
	Code     link
	Headline string // empty if the message begins with it
	Same     string // the address of the runs with its cause
	Members  []shownMember
}

type runHeading struct {
	ID, Name, URL, Download string
	Status                  *status
	Workflow                link
	Act                     *actionForm // nil on a member's screen

	view   view     // of the list that the viewer came from
	params []string // name the run in an address
}

// Dir returns the direction of the headline.
func (f *failure) Dir() string { return direction(f.Headline) }

type namedTime struct {
	Name string
	stamp
}

type fact struct{ Name, Value, URL string }

func (v *visit) showRun(a *ask) error {
	run, err := v.findRun(a)
	if err != nil {
		return err
	}
	if a.download != "" {
		return v.downloadRun(&run, a.download)
	}
	sections := sectionLoader{visit: v, sections: v.config.Sections}
	defer sections.finish()
	heading := v.runHeading(&run)
	if section, found := sections.named(run, a.member); found {
		return v.showMember(a, heading, section)
	}
	members, err := membersOf(&run, v.view.clock)
	if err != nil {
		return err
	}
	if a.member != "" {
		i := slices.IndexFunc(members, func(m member) bool { return m.Name == a.member })
		if i < 0 {
			return mistake("member", a.member, "one that this run shows")
		}
		return v.showMember(a, heading, members[i])
	}
	screen := runScreen{runHeading: heading, Damaged: run.Damaged, Omitted: run.Omitted.String(), Zone: v.view.zoneNote(heading.params...)}
	screen.List = v.view.address()
	screen.Act = v.runActions(&run, heading.URL)
	v.describeRun(&screen, &run)
	screen.place(append(sections.all(run), members...))

	// The relatives may have to wait for memory, so the run's bulk goes first.
	run = storage.Run{ID: run.ID, CreatedAt: run.CreatedAt, WorkflowID: run.WorkflowID, Status: run.Status, ParentRunID: run.ParentRunID}
	screen.Related = v.relatives(&run)
	if !run.ParentRunID.IsZero() {
		screen.Facts = append(screen.Facts, v.parentFact(run.ParentRunID, screen.Related))
	}
	screen.frame = v.frame(heading.Status.Text+": "+cmp.Or(heading.Name, heading.Workflow.Text), !settled(&run, screen.Related))
	return v.render(http.StatusOK, "run", screen)
}

func (v *visit) runHeading(run *storage.Run) runHeading {
	h := runHeading{
		ID: display.ID(run), Name: display.Name(run), Status: shownStatus(run), Workflow: link{Text: display.Workflow(run)},
		view: v.view, params: v.runParams(run),
	}
	h.URL, h.Download = h.address(), h.address("download", "json")
	if v.offer.Terms&filter.ByWorkflow != 0 {
		h.Workflow.URL = v.view.cleared().toggle(byWorkflow, run.WorkflowID, "").URL
	}
	return h
}

// address returns the run's, with further parameters as names and values.
func (h *runHeading) address(params ...string) string {
	return h.view.address(slices.Concat(h.params, params)...)
}

func (h *runHeading) chunkAddress(member string, chunk int) string {
	return h.address("member", member, "section", strconv.Itoa(chunk))
}

// place puts the preview of each member where it belongs.
func (s *runScreen) place(members []member) {
	for _, m := range members {
		switch {
		case m.empty():
		case m.place == inError:
			s.Error.Members = append(s.Error.Members, m.preview(&s.runHeading))
		case m.place == aboveRelatives:
			s.Sections = append(s.Sections, m.preview(&s.runHeading))
		default:
			s.Members = append(s.Members, m.preview(&s.runHeading))
		}
	}
}

// findRun answers alike for another tenant's run, a hidden one and none.
func (v *visit) findRun(a *ask) (storage.Run, error) {
	for _, id := range v.opaqueIDs(a.run) {
		terms := filter.Terms{filter.ID(id)}
		if !a.created.IsZero() {
			terms = append(terms, filter.Created{Since: a.created, Until: a.created.Add(time.Second)})
		}
		for run, err := range v.engine.All(v.ctx, runlist.Request{Tenant: v.caller.Tenant, Terms: terms, Limit: 1}) {
			return run, err
		}
	}
	return storage.Run{}, errNoRun
}

func (v *visit) describeRun(s *runScreen, run *storage.Run) {
	home := v.view.cleared()
	for _, t := range []struct {
		name string
		at   time.Time
	}{{"Created", run.CreatedAt}, {"Started", run.StartedAt}, {"Finished", runfile.FinishedAt(run)}} {
		if !t.at.IsZero() {
			s.Times = append(s.Times, namedTime{t.name, home.clock.stamp(t.at)})
		}
	}
	labelled := func(title, name, value string) fact {
		l := v.labelLink(home, filter.Pair{Name: name, Value: value})
		return fact{title, l.Value, l.URL}
	}
	s.Facts = []fact{{Name: "Duration", Value: home.clock.elapsed(run)}, {Name: "At node", Value: run.CurrentNodeID}}
	if n := display.Attempt(run); n > 0 {
		s.Facts = append(s.Facts, fact{Name: "Attempt", Value: number(n)})
	}
	if subject := startedBy(run); subject != "" {
		s.Facts = append(s.Facts, labelled("Started by", filter.LabelSubject, subject))
	}
	s.Facts = append(s.Facts, labelled("Workspace", filter.LabelWorkspace, run.Owner.Workspace),
		fact{Name: "Compensation", Value: run.CompensationStatus})
	s.Facts = slices.DeleteFunc(s.Facts, func(f fact) bool { return f.Value == "" })
	for _, p := range looseLabels(run, nil) {
		s.Labels = append(s.Labels, v.labelLink(home, p))
	}
	if run.Error != nil {
		s.Error = v.failure(run)
	}
}

func (v *visit) failure(run *storage.Run) *failure {
	f := &failure{Earlier: run.Status == filter.Completed || display.Retrying(run), Same: v.sameError(run)}
	if code := run.Error.Code; code != record.NoCode {
		f.Code = link{Text: firstLine(code), URL: v.labelLink(v.view, filter.Pair{Name: filter.LabelError, Value: code}).URL}
	}
	if headline := cause.Headline(run.Error.Message); headline != firstLine(cause.Plain(run.Error.Message)) {
		f.Headline = headline
	}
	return f
}

func (v *visit) downloadRun(run *storage.Run, format string) error {
	if format != "json" {
		return mistake("download", format, "json")
	}
	item, err := run.AppendItem(nil)
	if err != nil {
		return err
	}
	v.w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": display.ID(run) + ".json"}))
	v.send(http.StatusOK, "application/json", append(item, '\n'))
	return nil
}
