package storage_test

import (
	"encoding/json"
	"fmt"
	"time"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/tenant"
)

func ExampleEncode() {
	run := storage.Run{
		ID:         tenant.RunID{Tenant: "acme", Opaque: "0123456789abcdef"},
		CreatedAt:  time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC),
		WorkflowID: "build",
		Status:     filter.Running,
		Owner:      storage.Owner{Subject: storage.LegacySubject()},
		Inputs:     json.RawMessage(`{"price": 1.50}`),
	}
	encoded, _ := storage.Encode(&run) // store these bytes
	decoded, _ := storage.Decode(encoded)
	fmt.Printf("%s\n", decoded.Inputs)

	run.Inputs = json.RawMessage(`{"price": 1,50}`)
	_, err := storage.Encode(&run)
	fmt.Println(err)
	// Output:
	// {"price":1.50}
	// run "acme/0123456789abcdef": inputs: not JSON: expected a key in double quotes at byte 13
}

// A host's getRun shows the same snapshot as its list, defaults included.
func ExampleRun_MarshalJSON() {
	snapshot, _ := json.MarshalIndent(storage.Run{
		ID:         tenant.RunID{Tenant: "acme", Opaque: "0123456789abcdef"},
		WorkflowID: "build",
		Status:     filter.Running,
	}, "", "  ")
	fmt.Printf("%s\n", snapshot)
	// Output:
	// {
	//   "runId": "acme/0123456789abcdef",
	//   "workflowId": "build",
	//   "status": "running",
	//   "owner": {
	//     "tenant": "acme",
	//     "subject": {
	//       "tenant": "acme",
	//       "issuer": "urn:openwop:legacy",
	//       "subjectId": "legacy",
	//       "lane": "api-key",
	//       "kind": "user"
	//     }
	//   },
	//   "eventLogSchemaVersion": 3
	// }
}
