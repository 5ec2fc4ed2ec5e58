use maud::html;

use super::{audience_badge, framed, key_of, md5, url};
use crate::reply::Outcome;
use crate::ui;
use crate::visit::Visit;

pub(super) async fn page(visit: &Visit) -> Outcome {
    let (key, mut listeners) = (key_of(visit)?, Vec::new());
    for listener in visit.configs().listeners_of(&visit.caller, &key)? {
        let served = visit.configs().read(&visit.caller, &key, listener.reader())?;
        listeners.push((md5(served.as_ref()) == listener.held_md5(), listener, served));
    }
    listeners.sort_by(|a, b| (a.0, &a.1.client.id).cmp(&(b.0, &b.1.client.id)));
    let (shown, total) = visit.page().of(listeners);
    let rows = html! {
        @for (is_current, listener, served) in shown {
            tr id=(ui::row_id((&listener.client.id, &listener.spelling))) {
                td { code { (listener.reader().ip) } small { (listener.client.app) } }
                td { (listener.client.agent) }
                td {
                    (ui::freshness(is_current))
                    @if let Some(served) = served { (audience_badge(&served.version().audience)) }
                }
                td { code { (listener.held_md5()) } }
            }
        }
    };
    let columns = t!("Client|SDK|State|MD5 that it holds", "客户端|SDK|状态|持有的 MD5");
    let none = t!("No client listens to this config on this node.", "本节点上没有客户端监听该配置。");
    framed(visit, &key, &url("listeners", &key), ui::list(visit, ui::table(&columns, rows, &none), total))?.reply()
}
