// Ship runs a measured variant with package loop alone:
//
//	sweep export --definition VARIANT | go run ./experiments/ship "A question"
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"

	"github.com/sweep/sweep/loop"
)

func main() {
	var definition loop.Definition
	if err := json.NewDecoder(os.Stdin).Decode(&definition); err != nil {
		log.Fatal(err)
	}
	host := loop.NewHost(loop.HostOptions{Dir: "."})
	instance := loop.Instance{Goal: loop.Goal{Turns: os.Args[1:]}}
	agent, err := host.Prepare(context.Background(), definition, nil)
	if err == nil {
		err = agent.Run(context.Background(), &instance, loop.RunOptions{})
	}
	if err := errors.Join(err, host.Close()); err != nil {
		log.Fatal(err)
	}
	fmt.Println(instance.Answer)
}
