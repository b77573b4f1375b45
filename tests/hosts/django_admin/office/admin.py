from django.contrib import admin
from django.core.mail import send_mail

from tests.hosts.django_admin.office.models import Customer, Invoice, Line, Product, Setting

admin.site.register([Customer, Setting])
admin.site.register(Product, list_display=["name", "price"], list_editable=["price"], ordering=["id"])


class Lines(admin.TabularInline):
    model = Line


@admin.register(Invoice)
class InvoiceAdmin(admin.ModelAdmin):
    inlines = [Lines]
    actions = ["mark_paid", "remind"]
    search_fields = ["customer__name"]

    def save_model(self, request, invoice, form, change):
        if not change:
            invoice.raised_by = request.user
        invoice.save()

    def save_related(self, request, form, formsets, change):
        super().save_related(request, form, formsets, change)
        invoice = form.instance
        invoice.total = sum(line.quantity * line.product.price for line in invoice.lines.all())
        invoice.save()

    @admin.action
    def mark_paid(self, request, invoices):
        invoices.update(status="paid")

    @admin.action
    def remind(self, request, invoices):
        for invoice in invoices:
            send_mail("Payment reminder", f"{invoice} is due.", "billing@example.com", [invoice.customer.email])
