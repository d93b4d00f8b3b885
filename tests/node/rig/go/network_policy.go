// Enforces NetworkPolicy with kube-router's controller, without the rest of kube-router.
package main

import (
	"log"
	"sync"

	"github.com/cloudnativelabs/kube-router/v2/pkg/controllers/netpol"
	"github.com/cloudnativelabs/kube-router/v2/pkg/healthcheck"
	"github.com/cloudnativelabs/kube-router/v2/pkg/options"
	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/clientcmd"
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func main() {
	settings := options.NewKubeRouterConfig()
	settings.AddFlags(pflag.CommandLine)
	pflag.Parse()
	access, err := clientcmd.BuildConfigFromFlags("", settings.Kubeconfig)
	check(err)
	client := kubernetes.NewForConfigOrDie(access)

	factory := informers.NewSharedInformerFactory(client, 0)
	pods := factory.Core().V1().Pods().Informer()
	namespaces := factory.Core().V1().Namespaces().Informer()
	policies := factory.Networking().V1().NetworkPolicies().Informer()
	factory.Start(wait.NeverStop)
	factory.WaitForCacheSync(wait.NeverStop)

	tables, sets, err := netpol.NewIPTablesHandlers(settings)
	check(err)
	controller, err := netpol.NewNetworkPolicyController(
		client, settings, pods, policies, namespaces, new(sync.Mutex), tables, sets)
	check(err)
	for informer, handler := range map[cache.SharedIndexInformer]cache.ResourceEventHandler{
		pods:       controller.PodEventHandler,
		namespaces: controller.NamespaceEventHandler,
		policies:   controller.NetworkPolicyEventHandler,
	} {
		_, err = informer.AddEventHandler(handler)
		check(err)
	}

	heartbeats := make(chan *healthcheck.ControllerHeartbeat)
	running := new(sync.WaitGroup)
	running.Add(1)
	go controller.Run(heartbeats, wait.NeverStop, running)
	// The controller blocks unless somebody takes them.
	for range heartbeats {
	}
}
