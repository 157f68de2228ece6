// Bare is the net/http server that the engine's size is measured against.
package main

import (
	"log"
	"net/http"
)

func main() {
	http.Handle("/runs", http.NotFoundHandler())
	log.Fatal(http.ListenAndServe("127.0.0.1:0", nil))
}
