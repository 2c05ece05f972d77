// SPDX-License-Identifier: MIT OR Apache-2.0

// Usage: work SECONDS [PROFILE]. Encodes, packs and sorts records, and can profile itself.
package main

import (
	"bytes"
	"compress/flate"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"runtime/pprof"
	"sort"
	"time"
)

type record struct {
	Name   string
	Weight float64
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

//go:noinline
func build(seed int) (records []record) {
	for i := range 2000 {
		records = append(records, record{fmt.Sprintf("%x", (i+seed)*2654435761%(1<<32)), float64(i) / 7})
	}
	sort.Slice(records, func(a, b int) bool { return records[a].Name < records[b].Name })
	return records
}

//go:noinline
func encode(records []record) []byte {
	text, err := json.Marshal(records)
	check(err)
	check(json.Unmarshal(text, &records))
	return text
}

//go:noinline
func pack(text []byte) {
	packer, err := flate.NewWriter(new(bytes.Buffer), 6)
	check(err)
	_, err = packer.Write(text)
	check(err)
	check(packer.Close())
}

func main() {
	length, err := time.ParseDuration(os.Args[1] + "s")
	check(err)
	if len(os.Args) > 2 {
		file, err := os.Create(os.Args[2])
		check(err)
		check(pprof.StartCPUProfile(file))
		defer pprof.StopCPUProfile()
	}
	for seed, start := 0, time.Now(); time.Since(start) < length; seed++ {
		pack(encode(build(seed)))
	}
}
