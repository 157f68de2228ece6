package main

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/listruns/listruns/storage"
)

var gatewayTimeout = &storage.RunError{
	Code:    "gateway_timeout",
	Message: "payment gateway did not answer within 30 s\nPOST https://eu.payments.example/v2/charges: context deadline exceeded",
	Details: json.RawMessage(`{"attempts":3,"lastStatus":504}`),
}

// priceException has its stack trace in the details, as Java's workers put it.
var priceException = &storage.RunError{
	Code:    "NumberFormatException",
	Message: `For input string: "1'299.–"`,
	Details: json.RawMessage(`{"row":412,"stackTrace":"java.lang.NumberFormatException: For input string: \"1'299.–\"` +
		`\n\tat java.base/java.lang.Double.parseDouble(Double.java:792)` +
		`\n\tat shop.catalog.PriceParser.parse(PriceParser.java:41)` +
		`\n\tat shop.catalog.RowMapper.map(RowMapper.java:118)` +
		`\n\tat shop.catalog.PageImporter.run(PageImporter.java:73)` +
		`\n\tat java.base/java.lang.Thread.run(Thread.java:1583)"}`),
}

// imageTraceback is long, and has its cause on the last line, as Python's do.
func imageTraceback(image int) string {
	var text strings.Builder
	text.WriteString("Traceback (most recent call last):\n")
	for layer := range 40 {
		fmt.Fprintf(&text, "  File \"/srv/images/pipeline/stage_%02d.py\", line %d, in apply\n    return self.next.apply(image, options)\n", layer, 20+7*layer)
	}
	text.WriteString("  File \"/srv/images/decode.py\", line 58, in load\n    raise OSError(f\"image file is truncated: {path}\")\n")
	fmt.Fprintf(&text, "OSError: image file is truncated: products/%05d.jpg", image)
	return text.String()
}
