package names_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/listruns/listruns/internal/names"
	"github.com/listruns/listruns/storage/codec"
)

func TestAStoredIDFindsItsRun(t *testing.T) {
	long := strings.Repeat("я", 200)
	for opaque, want := range map[string]string{
		"0000000000003692":                      "3692",
		"0000000000000000":                      "0",
		"-000000000000007":                      "-7",
		"3692.-----------":                      "3692",
		"order_3A7731.---":                      "order:7731",
		"01HZX3K9QW8N4T6V2B5C7D9E0F":            "01HZX3K9QW8N4T6V2B5C7D9E0F",
		"1234567890123456":                      "1234567890123456",
		codec.ID().Encode("заказ 1/2"):          "заказ 1/2",
		codec.ID().Encode(long[:80]):            long[:80],
		codec.ID().Encode(long):                 codec.Digest(long),
		codec.ID().Encode("\x00\xff"):           "_00_FF.---------",
		codec.ID().Encode(" padded with space"): "_20padded_20with_20space.-",
	} {
		assert.Equal(t, want, names.StoredID(opaque))
		assert.Contains(t, names.OpaqueIDs(want), opaque)
		assert.Equal(t, opaque, names.OpaqueIDs(opaque)[0])
	}
	assert.Equal(t, []string{codec.Digest(long)}, names.OpaqueIDs(long))
	assert.Equal(t, []string{"007.------------"}, names.OpaqueIDs("007"))
	assert.Empty(t, names.OpaqueIDs(""))
}

func TestNames(t *testing.T) {
	assert.Equal(t, "Café Müller GmbH", names.Tenant("Caf_C3_A9_20M_C3_BCller_20GmbH.-"))
	assert.Equal(t, "Acme Co", names.Tenant("Acme~20Co"))
	assert.Equal(t, "team_42", names.Tenant("team_42"))
	assert.Equal(t, "Weekly sales/EU", names.Workflow("Weekly~20sales~2FEU"))
	assert.Equal(t, "Ann Lee", names.Subject("Ann~20Lee"))
}
