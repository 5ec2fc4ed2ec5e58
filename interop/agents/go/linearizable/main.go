// Linearizable checks a history of config reads, publishes and conditional publishes with Porcupine.
// It reads a JSON list, and exits with 0 if that is linearizable, 1 if it is not, and 2 if it cannot tell.
package main

import (
	"encoding/json"
	"fmt"
	"math"
	"os"
	"time"

	"github.com/anishathalye/porcupine"
)

type entry struct {
	Client       int
	Key          string
	Kind         string // read, write or swap
	Value        string
	Expected     string // of a swap
	Outcome      string // ok, conflict or unknown
	Call, Return int64
}

var config = porcupine.Model{
	Init: func() any { return "first" },
	Step: func(state, input, _ any) (bool, any) {
		op := input.(entry)
		switch {
		case op.Kind == "read":
			return state == op.Value, state
		case op.Kind == "swap" && state != op.Expected:
			return op.Outcome != "ok", state
		default:
			return op.Outcome != "conflict", op.Value
		}
	},
}

func main() {
	var history []entry
	if err := json.NewDecoder(os.Stdin).Decode(&history); err != nil {
		fmt.Println(err)
		os.Exit(2)
	}
	byKey := map[string][]porcupine.Operation{}
	for _, op := range history {
		// A write that was not answered may take effect at any later time, or after all the others.
		if op.Outcome == "unknown" {
			op.Return = math.MaxInt64
		}
		operation := porcupine.Operation{ClientId: op.Client, Input: op, Call: op.Call, Return: op.Return}
		byKey[op.Key] = append(byKey[op.Key], operation)
	}
	for key, operations := range byKey {
		result := porcupine.CheckOperationsTimeout(config, operations, time.Minute)
		fmt.Printf("%s: %d operations, %s\n", key, len(operations), result)
		switch result {
		case porcupine.Illegal:
			os.Exit(1)
		case porcupine.Unknown:
			os.Exit(2)
		}
	}
}
