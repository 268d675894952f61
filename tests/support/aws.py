"""moto's server on loopback, and load balancers in it."""

import logging
from contextlib import contextmanager

import boto3
import requests
from moto.server import ThreadedMotoServer

REGION, SECRET = "eu-west-1", "Canary-secret-key"
ENVIRONMENT = {
    "MOTO_EC2_LOAD_DEFAULT_AMIS": "false",
    "AWS_EC2_METADATA_DISABLED": "true",
    "NO_PROXY": "127.0.0.1",
    "no_proxy": "127.0.0.1",
}


@contextmanager
def serving():
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    try:
        yield "http://{}:{}".format(*server.get_host_and_port())
    finally:
        server.stop()


class Account:
    """An empty one, with an instance at each address, in three zones."""

    def __init__(self, url, addresses):
        requests.post(f"{url}/moto-api/reset", timeout=30)
        self.options = {"endpoint_url": url, "region": REGION, "access_key": "testing", "secret_key": SECRET}
        session = boto3.Session("testing", SECRET, region_name=REGION)
        self.ec2, self.elb, self.elbv2 = (session.client(name, endpoint_url=url) for name in ("ec2", "elb", "elbv2"))
        self.vpc = self.ec2.create_vpc(CidrBlock="192.0.2.0/24")["Vpc"]["VpcId"]
        self.subnets = [
            self.ec2.create_subnet(VpcId=self.vpc, CidrBlock=f"192.0.2.{64 * n}/26", AvailabilityZone=REGION + zone)[
                "Subnet"
            ]["SubnetId"]
            for n, zone in enumerate("abc")
        ]
        self.addresses = addresses

    def classic(self, name="api", port=6443):
        """With a TCP check, and AWS's 60 s."""
        listener = {"Protocol": "TCP", "LoadBalancerPort": port, "InstanceProtocol": "TCP", "InstancePort": port}
        dns = self.elb.create_load_balancer(LoadBalancerName=name, Listeners=[listener], Subnets=self.subnets)[
            "DNSName"
        ]
        check = {"Target": f"TCP:{port}", "Interval": 10, "Timeout": 5, "UnhealthyThreshold": 2, "HealthyThreshold": 2}
        self.elb.configure_health_check(LoadBalancerName=name, HealthCheck=check)
        attributes = {"ConnectionSettings": {"IdleTimeout": 60}, "CrossZoneLoadBalancing": {"Enabled": True}}
        self.elb.modify_load_balancer_attributes(LoadBalancerName=name, LoadBalancerAttributes=attributes)
        for address in self.addresses:
            started = self.ec2.run_instances(
                ImageId="ami-12c6146b", MinCount=1, MaxCount=1, SubnetId=self.subnets[0], PrivateIpAddress=address
            )
            instance = {"InstanceId": started["Instances"][0]["InstanceId"]}
            self.elb.register_instances_with_load_balancer(LoadBalancerName=name, Instances=[instance])
        return dns

    def network(self, name="internal"):
        """An internal one with a TCP check and 60 s, which preserves addresses and keeps to a zone."""
        made = self.elbv2.create_load_balancer(Name=name, Type="network", Scheme="internal", Subnets=self.subnets)
        arn = made["LoadBalancers"][0]["LoadBalancerArn"]
        check = {"HealthCheckProtocol": "TCP", "HealthCheckIntervalSeconds": 10, "HealthCheckTimeoutSeconds": 6}
        group = self.elbv2.create_target_group(
            Name=f"{name}-tg",
            Protocol="TCP",
            Port=6443,
            VpcId=self.vpc,
            TargetType="ip",
            UnhealthyThresholdCount=2,
            **check,
        )
        self.group = group["TargetGroups"][0]["TargetGroupArn"]
        self.elbv2.register_targets(
            TargetGroupArn=self.group, Targets=[{"Id": at, "Port": 6443} for at in self.addresses]
        )
        forward = [{"Type": "forward", "TargetGroupArn": self.group}]
        listener = self.elbv2.create_listener(LoadBalancerArn=arn, Protocol="TCP", Port=6443, DefaultActions=forward)
        idle = [{"Key": "tcp.idle_timeout.seconds", "Value": "60"}]
        self.elbv2.modify_listener_attributes(ListenerArn=listener["Listeners"][0]["ListenerArn"], Attributes=idle)
        preserve = [{"Key": "preserve_client_ip.enabled", "Value": "true"}]
        self.elbv2.modify_target_group_attributes(TargetGroupArn=self.group, Attributes=preserve)
        return made["LoadBalancers"][0]["DNSName"]
