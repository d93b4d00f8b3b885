// The commands that Velero's own pods run, and one that prints what `velero install` would create.
package main

import (
	"encoding/json"
	"os"

	"github.com/spf13/cobra"
	"github.com/vmware-tanzu/velero/pkg/client"
	"github.com/vmware-tanzu/velero/pkg/cmd"
	"github.com/vmware-tanzu/velero/pkg/cmd/cli/nodeagent"
	"github.com/vmware-tanzu/velero/pkg/cmd/cli/podvolume"
	"github.com/vmware-tanzu/velero/pkg/cmd/cli/repomantenance"
	"github.com/vmware-tanzu/velero/pkg/cmd/cli/version"
	"github.com/vmware-tanzu/velero/pkg/cmd/server"
	"github.com/vmware-tanzu/velero/pkg/cmd/server/plugin"
	"github.com/vmware-tanzu/velero/pkg/install"
)

func printManifests(_ *cobra.Command, images []string) error {
	return json.NewEncoder(os.Stdout).Encode(install.AllResources(&install.VeleroOptions{
		Namespace:               "velero",
		Image:                   images[0],
		Plugins:                 images[1:],
		UseNodeAgent:            true,
		NoDefaultBackupLocation: true,
		UploaderType:            "kopia",
		KubeletRootDir:          install.DefaultKubeletRootDir,
	}))
}

func main() {
	factory := client.NewFactory("velero", client.VeleroConfig{})
	root := &cobra.Command{Use: "velero"}
	factory.BindFlags(root.PersistentFlags())
	root.PersistentFlags().String("features", "", "passed by Velero's own manifests")
	root.AddCommand(
		server.NewCommand(factory),
		plugin.NewCommand(factory),
		nodeagent.NewCommand(factory),
		podvolume.NewCommand(factory),
		repomantenance.NewCommand(factory),
		version.NewCommand(factory),
		&cobra.Command{Use: "manifests IMAGE [PLUGIN...]", RunE: printManifests},
	)
	cmd.CheckError(root.Execute())
}
