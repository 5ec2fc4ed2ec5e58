//go:build !sdk_1 && !sdk_2_1

package main

import (
	"interop/protocol"

	"github.com/nacos-group/nacos-sdk-go/v2/vo"
)

func init() {
	operations["register_batch"] = naming.Operation(registerBatch)
}

func registerBatch(sdk namingClient, r protocol.Request) (any, error) {
	batch := vo.BatchRegisterInstanceParam{ServiceName: r.Name}
	for _, instance := range r.Instances {
		batch.Instances = append(batch.Instances, registration(r.Name, instance))
	}
	return protocol.Accepted(sdk.BatchRegisterInstance(batch))
}
