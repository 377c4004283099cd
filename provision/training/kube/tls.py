"""Check the API server's certificate as kubectl does, and say what is wrong with it."""

import ssl
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from kubernetes.client import ApiClient

_DATES = (9, 10)  # OpenSSL's codes: not yet valid, and expired.
_NAMES = (62, 64)  # Another host name, and another address.


def check_as_kubectl(api: "ApiClient") -> None:
    """The chain, the dates and the name are still checked."""
    from urllib3.util import create_urllib3_context

    if not api.configuration.verify_ssl:
        return
    context = create_urllib3_context()
    # Python 3.13 demands extensions that the CAs of MicroK8s and older EKS clusters lack.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN  # The CA need not be a root.
    if not api.configuration.ssl_ca_cert:
        context.load_default_certs()
    # The client has no setting for a context. urllib3 adds the kubeconfig's files to this one.
    api.rest_client.pool_manager.connection_pool_kw["ssl_context"] = context


def diagnosis(error: BaseException, server: str) -> tuple[str, str] | None:
    """The message and the fix, when TLS is at fault and not the network."""
    found = _ssl_error(error)
    if found is None or isinstance(found, ssl.SSLEOFError | ssl.SSLZeroReturnError):
        return None
    if not isinstance(found, ssl.SSLCertVerificationError):
        fix = "check the kubeconfig's server and certificates, until `kubectl get pods` works"
        return f"TLS with {server} failed: {found}", fix
    if found.verify_code in _DATES:
        fix = "check this machine's clock; if it is right, the cluster must renew its certificates"
    elif found.verify_code in _NAMES:
        fix = "in the kubeconfig, set server or tls-server-name to a name that the certificate has"
    else:
        fix = "fetch the cluster's credentials again, since the kubeconfig has another CA or none"
    return f"the certificate of {server} is not trusted: {found.verify_message}", fix


def _ssl_error(error: BaseException | None) -> ssl.SSLError | None:
    """The client wraps urllib3's error, which wraps this."""
    while error is not None and not isinstance(error, ssl.SSLError):
        error = error.__cause__ or error.__context__
    return error
