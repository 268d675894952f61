"""From a target to the operation that changes it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from .._errors import RefusedError
from .._host.context import Context
from .._protocol import rotation, targets
from .._protocol.messages import Message
from . import (
    aws,
    certificates,
    component,
    config_maps,
    dnsmasq,
    endpoint,
    etcd_maintenance,
    joining,
    keepalived,
    kubeconfig,
    leaving,
    maintenance,
    mounting_pod,
    outage,
    parcels,
    proxy,
    reconfiguring,
    recovery,
    upgrading,
)
from .base import AnyOperation
from .rotation import files, keys, published, rewriting, tokens

OPERATIONS: dict[type[Message], Callable[[Context, Any, list[Any]], AnyOperation]] = dict(
    [
        targets.Proxy.changed_by(proxy.ChangeProxy),
        targets.Keepalived.changed_by(keepalived.Keepalived),
        targets.Dnsmasq.changed_by(dnsmasq.Dnsmasq),
        targets.AwsBalancer.changed_by(aws.AwsBalancer),
        targets.Certificates.changed_by(certificates.Certificates),
        targets.Component.changed_by(component.Component),
        targets.Reconfigure.changed_by(reconfiguring.Reconfigure),
        targets.TryEndpoint.changed_by(endpoint.TryEndpoint),
        targets.KubeadmUpgrade.changed_by(upgrading.KubeadmUpgrade),
        targets.UpgradeKubelet.changed_by(upgrading.UpgradeKubelet),
        targets.MountingPod.changed_by(mounting_pod.MountingPod),
        targets.Kubeconfig.changed_by(kubeconfig.Kubeconfig),
        targets.PublishedKubeconfig.changed_by(config_maps.PublishedKubeconfig),
        targets.KubeadmConfig.changed_by(config_maps.KubeadmConfig),
        targets.EtcdMaintenance.changed_by(etcd_maintenance.EtcdMaintenance),
        targets.RemoveMember.changed_by(leaving.RemoveMember),
        targets.DeleteNode.changed_by(leaving.DeleteNode),
        targets.Retire.changed_by(leaving.Retire),
        targets.PullImages.changed_by(joining.PullImages),
        targets.CreateJoinToken.changed_by(joining.CreateJoinToken),
        targets.Join.changed_by(joining.Join),
        targets.FinishJoin.changed_by(joining.FinishJoin),
        targets.AddLearner.changed_by(joining.AddLearner),
        targets.PackFiles.changed_by(parcels.PackFiles),
        targets.UnpackFiles.changed_by(parcels.UnpackFiles),
        targets.InstallBackupFiles.changed_by(parcels.InstallBackupFiles),
        targets.StartEtcd.changed_by(recovery.StartEtcd),
        targets.RestoreEtcd.changed_by(recovery.RestoreEtcd),
        targets.StartRestoredEtcd.changed_by(recovery.StartRestoredEtcd),
        targets.AwaitQuorum.changed_by(recovery.AwaitQuorum),
        targets.EnterMaintenance.changed_by(maintenance.EnterMaintenance),
        targets.LeaveMaintenance.changed_by(maintenance.LeaveMaintenance),
        targets.Outage.changed_by(outage.Outage),
        rotation.BeginRotation.changed_by(keys.BeginRotation),
        rotation.CopyRotation.changed_by(keys.CopyRotation),
        rotation.RecordStage.changed_by(keys.RecordStage),
        rotation.RotateFiles.changed_by(files.RotateFiles),
        rotation.PublishTrust.changed_by(published.PublishTrust),
        rotation.RestartAddons.changed_by(published.RestartAddons),
        rotation.RefreshTokens.changed_by(tokens.RefreshTokens),
        rotation.RewriteEncrypted.changed_by(rewriting.RewriteEncrypted),
    ]
)


def operation_for(context: Context, target: targets.Target[Any], edits: Sequence[Message]) -> AnyOperation:
    if not (operation := OPERATIONS.get(type(target))):
        raise RefusedError(f"a host has no operation for {type(target).__name__}")
    return operation(context, target, list(edits))
