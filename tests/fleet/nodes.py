"""The process behind ``rig.Cluster``: it starts the nodes, prints the address, and waits."""

import sys

from ray.cluster_utils import Cluster

if __name__ == "__main__":
    small = {"node_ip_address": "127.0.0.1", "object_store_memory": 80 * 2**20}
    head = {"num_cpus": 0, "include_dashboard": False}
    cluster = Cluster(initialize_head=True, head_node_args=small | head)
    for _ in range(int(sys.argv[1])):
        cluster.add_node(num_cpus=1, **small)
    print(cluster.address, flush=True)
    sys.stdin.read()
