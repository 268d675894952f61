"""What is around a healthy OpenShift cluster, and saved output of AWS."""

import json

from tests.support.world import CP, IP, VIP

INSTALL_CONFIG = """apiVersion: v1
baseDomain: example.test
metadata: {name: ocp}
controlPlane:
  replicas: 3
platform:
  none: {}
pullSecret: '{"auths": {"a": {"auth": "Canary"}}}'
"""
DNSMASQ = f"""txt-record=a,Canary
host-record=api.ocp.example.test,{VIP}
host-record=api-int.ocp.example.test,{VIP}
address=/apps.ocp.example.test/{VIP}
""" + "".join(f"host-record={name}.ocp.example.test,{IP[name]}\n" for name in CP)


def pool(port, names=CP):
    return f"listen other\n    bind *:{port}\n" + "".join(f"    server {name} {IP[name]}:{port}\n" for name in names)


MACHINE_CONFIG = pool(22623)


def nlb(scheme="internal", zones=3, **attributes):
    group = {
        "TargetGroupArn": "g",
        "TargetGroupName": "api",
        "Protocol": "TCP",
        "Port": 6443,
        "LoadBalancerArns": ["b"],
    }
    described = {"LoadBalancerArn": "b", "LoadBalancerName": "api", "Scheme": scheme, "AvailabilityZones": [{}] * zones}
    keys = {"preserve": "preserve_client_ip.enabled", "across": "load_balancing.cross_zone.enabled"}
    values = [{"Attributes": [{"Key": keys[name], "Value": value}]} for name, value in attributes.items()]
    return "".join(
        json.dumps(one, indent=1) + "\n" for one in ({"LoadBalancers": [described]}, {"TargetGroups": [group]}, *values)
    )


def classic(target):
    listener = {"Protocol": "TCP", "LoadBalancerPort": 6443, "InstanceProtocol": "TCP", "InstancePort": 6443}
    described = {
        "LoadBalancerName": "api",
        "ListenerDescriptions": [{"Listener": listener}],
        "HealthCheck": {"Target": target, "Interval": 5, "UnhealthyThreshold": 2},
        "Instances": [{"InstanceId": "i-1"}, {"InstanceId": "i-2"}],
    }
    return json.dumps({"LoadBalancerDescriptions": [described]}, indent=1)
