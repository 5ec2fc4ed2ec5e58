// Package protocol is the agent's side of the line protocol that interop/README.md describes.
package protocol

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"sync"
)

// Group holds every service and config of the scenarios.
const Group = "DEFAULT_GROUP"

// Client is the settings of one SDK client.
type Client struct {
	ID       int
	Server   string // host:port, or several with commas between them
	Username string
	Password string
}

// CacheDir is a directory that no other client uses.
func (c Client) CacheDir() string {
	return fmt.Sprint("cache-", c.ID)
}

// Instance is a provider of a service.
type Instance struct {
	IP        string            `json:"ip"`
	Port      uint64            `json:"port"`
	Healthy   bool              `json:"healthy"`
	Ephemeral bool              `json:"ephemeral"`
	Metadata  map[string]string `json:"metadata"`
}

// Request has the arguments of every operation.
type Request struct {
	Op        string
	Client    Client
	Name      string
	Instance  Instance
	Instances []Instance
	Content   string
	Channel   string
	Feed      int
}

// Operations maps the name of each operation to what performs it.
type Operations map[string]func(Request) (any, error)

var (
	output     = json.NewEncoder(os.Stdout)
	outputLock sync.Mutex
)

// Serve answers requests until standard input ends.
func Serve(operations Operations) {
	// The SDKs log to os.Stdout.
	os.Stdout = os.Stderr
	input := json.NewDecoder(os.Stdin)
	for {
		var request Request
		if err := input.Decode(&request); errors.Is(err, io.EOF) {
			return
		} else if err != nil {
			log.Fatal(err)
		}
		perform, known := operations[request.Op]
		if !known {
			log.Fatalf("unknown operation %q", request.Op)
		}
		if result, err := perform(request); err != nil {
			send(map[string]any{"error": err.Error()})
		} else {
			send(map[string]any{"result": result})
		}
	}
}

// Emit reports what the SDK told the listener of a feed.
func Emit(feed int, value any) {
	send(map[string]any{"feed": feed, "value": value})
}

func send(message map[string]any) {
	outputLock.Lock()
	defer outputLock.Unlock()
	if err := output.Encode(message); err != nil {
		log.Fatal(err)
	}
}

// Accepted turns the outcome of an SDK write, which can be false with no error, into a reply.
func Accepted(accepted bool, err error) (any, error) {
	if err == nil && !accepted {
		err = errors.New("the SDK returned false")
	}
	return nil, err
}

// Services holds one SDK object for each client, made on first use.
type Services[S any] struct {
	Connect func(Client) (S, error)
	made    sync.Map
}

// Operation binds perform to the SDK object of the client that a request names.
func (s *Services[S]) Operation(perform func(S, Request) (any, error)) func(Request) (any, error) {
	return func(request Request) (any, error) {
		if service, found := s.made.Load(request.Client); found {
			return perform(service.(S), request)
		}
		service, err := s.Connect(request.Client)
		if err != nil {
			return nil, err
		}
		s.made.Store(request.Client, service)
		return perform(service, request)
	}
}
