// Drives go-nsq's consumer.
package main

import (
	"time"

	"interop/protocol"

	"github.com/nsqio/go-nsq"
)

func main() {
	protocol.Serve(protocol.Operations{"consume": consume})
}

func consume(r protocol.Request) (any, error) {
	config := nsq.NewConfig()
	config.LookupdPollInterval = time.Second
	config.MaxInFlight = 100
	config.AuthSecret = r.Client.Password
	consumer, err := nsq.NewConsumer(r.Name, r.Channel, config)
	if err != nil {
		return nil, err
	}
	consumer.AddHandler(nsq.HandlerFunc(func(message *nsq.Message) error {
		protocol.Emit(r.Feed, string(message.Body))
		return nil
	}))
	return nil, consumer.ConnectToNSQLookupd(r.Client.Server)
}
