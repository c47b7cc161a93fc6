// Go: recovers from a null pointer in a goroutine
// debian: golang-go
// answer: recovered

package main

import "C"
import "runtime"

//export probe
func probe() *C.char {
	answer := make(chan string)
	go func() {
		defer func() {
			if recover() != nil {
				answer <- "recovered"
			}
		}()
		runtime.GC()
		var missing *string
		answer <- *missing
	}()
	return C.CString(<-answer)
}

func main() {}
