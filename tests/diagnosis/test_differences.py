from archiver.diagnosis.differences import Unmatched, compare_manifests


def manifest(spec=None, digest="", **container):
    status = {"containerStatuses": [{"name": "main", "imageID": digest}]}
    return {"spec": {"containers": [{"name": "main", **container}], **(spec or {})}, "status": status}


def compared(a, b):
    return compare_manifests(a, "main", b, "main")


def test_volumes_mounts_and_the_service_account_but_not_the_random_name_of_the_tokens_volume():
    def pod(claim, read_only, account, token):
        volumes = [{"name": "data", "persistentVolumeClaim": {"claimName": claim}}, {"name": token, "projected": {}}]
        mounts = [{"name": "data", "mountPath": "/data", "readOnly": read_only}, {"name": token, "mountPath": "/t"}]
        return manifest({"volumes": volumes, "serviceAccountName": account}, volumeMounts=mounts)

    found = compared(pod("v1", True, "a", "kube-api-access-x7k2p"), pod("v2", False, "b", "kube-api-access-99bcd"))
    paths = ["containers[main].volumeMounts[/data]", "serviceAccountName", "volumes[data]"]
    assert [each.path for each in found.differences] == paths


def test_digests_are_compared_where_both_are_known_whichever_registry_served_them():
    first = manifest(digest="a.example/train@sha256:1")
    (found,) = compared(first, manifest(digest="docker-pullable://a.example/train@sha256:2")).differences
    assert (found.path, found.a, found.b) == ("containers[main].imageDigest", "sha256:1", "sha256:2")
    assert compared(first, manifest(digest="mirror.example/train@sha256:1")).differences == []
    assert compared(first, manifest()).differences == []


def test_what_is_masked_in_both_is_named():
    def pod(key):
        return manifest(env=[{"name": "TOKEN", "value": "[redacted]"}, {"name": "KEY", "value": key}])

    found = compared(pod("[redacted]"), pod(""))
    assert found.masked == ["containers[main].env[TOKEN]"]
    assert [each.path for each in found.differences] == ["containers[main].env[KEY]"]


def test_an_added_argument_does_not_make_all_after_it_differ():
    found = compared(manifest(args=["a", "b", "--lr=1", "c"]), manifest(args=["new", "a", "b", "--lr=2", "c"]))
    assert found.unmatched == {"containers[main].args": Unmatched([2], [0, 3])}
