//go:build sdk_1

package main

import (
	"github.com/nacos-group/nacos-sdk-go/clients"
	"github.com/nacos-group/nacos-sdk-go/clients/config_client"
	"github.com/nacos-group/nacos-sdk-go/clients/naming_client"
	"github.com/nacos-group/nacos-sdk-go/common/constant"
	"github.com/nacos-group/nacos-sdk-go/model"
	"github.com/nacos-group/nacos-sdk-go/vo"
)

type (
	namingClient    = naming_client.INamingClient
	configClient    = config_client.IConfigClient
	clientConfig    = constant.ClientConfig
	serverConfig    = constant.ServerConfig
	notifiedHost    = model.SubscribeService
	clientParam     = vo.NacosClientParam
	registerParam   = vo.RegisterInstanceParam
	deregisterParam = vo.DeregisterInstanceParam
	selectAllParam  = vo.SelectAllInstancesParam
	subscribeParam  = vo.SubscribeParam
	configParam     = vo.ConfigParam
)

var newNamingClient, newConfigClient = clients.NewNamingClient, clients.NewConfigClient
