HOSTS = ("django_admin", "wagtail", "oscar", "plane", "nautobot", "saleor")
