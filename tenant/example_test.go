package tenant_test

import (
	"errors"
	"fmt"

	"github.com/listruns/listruns/tenant"
)

func ExampleID_ParsePath() {
	caller := tenant.ID("acme")
	for _, segment := range []string{"acme~2F0123456789abcdef", "globex~2F0123456789abcdef", "0123456789abcdef", "42"} {
		switch id, err := caller.ParsePath(segment); {
		case errors.Is(err, tenant.ErrMismatch):
			fmt.Println("403 id_tenant_mismatch")
		case err != nil:
			fmt.Println("400", err)
		default:
			fmt.Println("look up", id)
		}
	}
	// Output:
	// look up acme/0123456789abcdef
	// 403 id_tenant_mismatch
	// 400 run id names no tenant: write "0123456789abcdef" as tenant/0123456789abcdef
	// 400 malformed id: opaque id "42" is not 16 to 128 of A-Z a-z 0-9 . _ ~ -
}

func ExampleRunID_Path() {
	id, _ := tenant.ID("anon:7").Bind("0123456789abcdef")
	fmt.Println("/runs/" + id.Path())
	// Output: /runs/anon~3A7~2F0123456789abcdef
}

func ExampleID_NewRun() {
	first, firstTime := tenant.ID("acme").NewRun()
	second, secondTime := tenant.ID("acme").NewRun()
	fmt.Println(second.Opaque > first.Opaque, secondTime.After(firstTime))
	// Output: true true
}
