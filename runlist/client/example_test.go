package client_test

import (
	"context"
	"fmt"
	"log"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/runlist/client"
)

func Example() {
	host, _ := newHost(9, 0)
	ctx := context.Background()

	c, err := client.New(client.Config{URL: host.URL + "/api", Token: "secret"})
	if err != nil {
		log.Fatal(err)
	}
	failures := runlist.Request{Terms: filter.Terms{filter.Statuses(filter.Failed)}}
	for run, err := range c.All(ctx, failures) {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(run.ID, run.WorkflowID)
	}
	host.Close()
	// Output:
	// acme/0000000000000006 build
	// acme/0000000000000003 deploy
	// acme/0000000000000000 build
}

func ExampleClient_Summarize() {
	host, _ := newHost(9, 0)

	c, err := client.New(client.Config{URL: host.URL, Browse: "/host/example/runs", Token: "secret"})
	if err != nil {
		log.Fatal(err)
	}
	summary, err := c.Summarize(context.Background(), runlist.SummaryRequest{By: []string{"workflow"}})
	if err != nil {
		log.Fatal(err)
	}
	for _, count := range summary.By["workflow"] {
		fmt.Println(count.Value, count.Count)
	}
	host.Close()
	// Output:
	// build 5
	// deploy 4
}
